package cordon

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"groupshare/internal/format/hostlist"
)

const (
	maxUnknown  = 10_000
	unknownLife = 7 * 24 * time.Hour
	// maxOpenAlerts bounds what is kept for a name that may never be a node.
	maxOpenAlerts = 8
)

// UnknownNode is a name that monitors report on, and that stands for no group's node.
type UnknownNode struct {
	Name    string    `json:"name"`
	Problem string    `json:"problem"`
	Source  string    `json:"source"`
	Check   string    `json:"check"`
	First   time.Time `json:"first"`
	Last    time.Time `json:"last"`
}

// unknownRecord keeps an unknown node's open problems, because some monitors tell of them only once,
// and the node may be about to join the pool.
type unknownRecord struct {
	UnknownNode
	Open []*cordon `json:"open,omitempty"`
}

func (b *Book) noteUnknown(name string, failure error, alert Alert, by string, now time.Time) {
	problem := "no group has a node of this name in the pool"
	if name == "" {
		name, problem = "(no name)", "the alert has none of the labels in recovery.node_labels"
	} else if errors.Is(failure, hostlist.ErrAmbiguous) {
		problem = clip(failure.Error(), maxMessage)
	}
	s := b.unknown[name]
	if s == nil {
		// A rule to ignore is how a site says that an alert is not about its nodes.
		if rule := b.ruleFor(alert); len(b.unknown) >= maxUnknown || rule != nil && rule.Action == ignore {
			return
		}
		s = &unknownRecord{UnknownNode: UnknownNode{Name: name, First: now.UTC()}}
		b.unknown[name] = s
	}
	open := len(s.Open)
	s.Open = slices.DeleteFunc(s.Open, func(c *cordon) bool { return c.key == alert.key })
	want, wanted := b.judge(alert)
	if wanted && len(s.Open) < maxOpenAlerts {
		s.Open = append(s.Open, &cordon{key: alert.key, demand: want, Check: alert.check, Why: alert.message, By: by, Heard: now.UTC()})
		if life := cmp.Or(alert.ttl, b.silence(alert.Source).ExpireAfter.Duration); life > 0 {
			s.Open[len(s.Open)-1].Expires = now.Add(life).UTC()
		}
	}
	if wanted && open == 0 {
		b.changes.Events = append(b.changes.Events, Event{
			Time: now.UTC(), Node: name, Kind: "unknown", Source: alert.Source, Check: alert.check, Why: alert.message, Detail: problem, By: by,
		})
	}
	// NHC reports health every few minutes, which is not worth a write each time.
	if wanted || open > 0 || now.Sub(s.Last) >= time.Hour {
		s.Problem, s.Source, s.Check, s.Last = problem, alert.Source, alert.check, now.UTC()
		b.dirty[unknownPrefix+name] = true
	}
}

// adoptUnknown hands the open problems of names that have become nodes to those nodes.
func (b *Book) adoptUnknown(now time.Time) {
	for _, name := range slices.Sorted(maps.Keys(b.unknown)) {
		node, err := b.index.Resolve(name)
		if err != nil {
			continue
		}
		r := b.record(node)
		for _, c := range b.unknown[name].Open {
			if r.find(c.key) == nil && !reached(c.Expires, now) {
				c.State, c.Since = Waiting, now.UTC()
				r.Cordons = append(r.Cordons, c)
				b.touch(r)
			}
		}
		b.dropUnknown(name)
	}
}

func (b *Book) forgetUnknown(now time.Time) {
	for name, s := range b.unknown {
		if now.Sub(s.Last) >= unknownLife {
			b.dropUnknown(name)
		}
	}
}

func (b *Book) dropUnknown(name string) {
	delete(b.unknown, name)
	b.dirty[unknownPrefix+name] = true
}
