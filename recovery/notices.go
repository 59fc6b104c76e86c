package recovery

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"groupshare/internal/format/hostlist"
	"groupshare/internal/format/prose"
	"groupshare/internal/format/when"
	"groupshare/internal/notice"
	"groupshare/internal/store"
	"groupshare/recovery/cordon"
)

// lastNotified is the key of the last event that people were told of.
var lastNotified = store.Table[string]("cordon_notices").At("told")

// topic is a kind of event that is worth a notice.
type topic struct {
	kind, words string
	// owners says that the node's owners are told as well as the admins.
	owners bool
	advice string
}

// topics are in the order in which a notice lists them.
var topics = []topic{
	{"waiting", "waiting to be removed", false, "Check the monitor. `groupshare node confirm NODE...` lets those go through that you name; `groupshare node limits` shows the limits."},
	{"locked", "kept out after failing too often", true, "An admin releases them with `groupshare node in`."},
	{"out", "taken out", true, ""},
	{"deadline", "out at the deadline of a drain", true, ""},
	{"drain", "draining", true, ""},
	{"bar", "barred to some groups", true, ""},
	{"planned", "due for maintenance", true, ""},
	{"stale", "kept out by a monitor that has gone silent", false, "An alert that ends while silenced is never resolved. `groupshare node in` brings back the nodes that are well."},
	{"expired", "no longer mentioned by a monitor", false, ""},
	{"in", "back in", true, ""},
	{"unknown", "unknown to groupshare", false, "`groupshare node unknown` lists them."},
}

// notify queues the notices of a burst of events that has ended, or returns when to try again.
func (s *Service) notify(now time.Time) (due time.Time, err error) {
	var keys []string
	err = s.Store.View(func(tx *store.Tx) error {
		last, err := lastNotified.Get(tx)
		if keys = events.KeysAfter(tx, last); err != nil || len(keys) == 0 {
			return err
		}
		// This comes before the cycle's directives, so a burst of thousands is read only once it is due.
		ends, err := eventsAt(tx, keys[0], keys[len(keys)-1])
		delay := s.last.Config.Recovery.NoticeDelay.Duration
		due = when.Earlier(ends[1].Time.Add(delay), ends[0].Time.Add(10*delay))
		return err
	})
	if err != nil || len(keys) == 0 {
		return time.Time{}, err
	}
	if now.Before(due) {
		return due, nil
	}
	return time.Time{}, s.Store.Update(func(tx *store.Tx) error {
		if err := lastNotified.Put(tx, keys[len(keys)-1]); err != nil || s.last.Observe {
			return err
		}
		burst, err := eventsAt(tx, keys...)
		if err != nil {
			return err
		}
		return notice.Queue(tx, s.last.Config, now, s.notices(burst)...)
	})
}

func eventsAt(tx *store.Tx, keys ...string) (list []cordon.Event, err error) {
	list = make([]cordon.Event, len(keys))
	for i := 0; i < len(keys) && err == nil; i++ {
		list[i], _, err = events.Get(tx, keys[i])
	}
	return list, err
}

// notices words a burst once for the admins, and once for the owners of each group that it touches.
func (s *Service) notices(burst []cordon.Event) []notice.Notice {
	var list []notice.Notice
	if subject, body := digest(burst, false); subject != "" {
		list = append(list, notice.Notice{Admins: true, Subject: subject, Body: body})
	}
	byGroup := map[string][]cordon.Event{}
	for _, e := range burst {
		group := s.last.Config.Canonical(e.Group)
		byGroup[group] = append(byGroup[group], e)
	}
	for _, name := range slices.Sorted(maps.Keys(byGroup)) {
		subject, body := digest(byGroup[name], true)
		if group := s.last.Config.Groups[name]; group != nil && len(group.Owners) > 0 && subject != "" {
			list = append(list, notice.Notice{Group: name, Subject: name + ": " + subject, Body: body, MailOnly: true})
		}
	}
	return list
}

// digest words events by topic. The subject is empty if none is worth telling.
func digest(events []cordon.Event, forOwners bool) (subject, body string) {
	var heads, sections []string
	for _, t := range topics {
		list := slices.DeleteFunc(slices.Clone(events), func(e cordon.Event) bool { return e.Kind != t.kind })
		if len(list) == 0 || forOwners && !t.owners {
			continue
		}
		head := prose.Count(len(nodesOf(list)), "node") + " " + t.words
		heads = append(heads, head)
		sections = append(sections, joinNonEmpty("\n", head+":", byCause(list), t.advice))
	}
	sections = append(sections, "`groupshare node cordons` shows how things stand now, and `groupshare node history` every step.")
	return strings.Join(heads, "; "), strings.Join(sections, "\n\n") + "\n"
}

// byCause gives one line for each cause, with its nodes and the words of its first event.
func byCause(events []cordon.Event) string {
	const maxLines, maxNodeText = 20, 400
	causes := map[string][]cordon.Event{}
	for _, e := range events {
		key := cause(e)
		if e.Source == "admin" {
			key += e.By + e.Why + e.Detail
		}
		causes[key] = append(causes[key], e)
	}
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(causes)) {
		if len(lines) == maxLines {
			lines = append(lines, fmt.Sprintf("  and %s", prose.Count(len(causes)-maxLines, "other cause")))
			break
		}
		first, nodes := causes[key][0], hostlist.Compress(nodesOf(causes[key]))
		if len(nodes) > maxNodeText {
			nodes = strings.ToValidUTF8(nodes[:maxNodeText], "") + "…"
		}
		origin := cause(first)
		if first.Source == "admin" {
			origin = "by " + cmp.Or(first.By, store.Controller)
		}
		lines = append(lines, "  "+nodes+"\n    "+joinNonEmpty("; ", joinNonEmpty(": ", origin, first.Why), first.Detail))
	}
	return strings.Join(lines, "\n")
}

func nodesOf(events []cordon.Event) []string {
	nodes := make([]string, len(events))
	for i, e := range events {
		nodes[i] = e.Node
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}
