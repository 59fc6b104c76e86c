package recovery

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"groupshare/conf"
	"groupshare/internal/hostlist"
)

// Machine is a node that belongs to a group.
type Machine struct {
	Name, Group string
	Cores       int
	// Absent says that the collector has lost the node.
	Absent bool
}

// Book holds every cordon. It is not safe for concurrent use.
type Book struct {
	config   *conf.Config
	machines map[string]Machine
	index    *hostlist.Index

	records map[string]*record
	unknown map[string]*stranger
	pause   Pause
	tally   tally

	dirty   map[string]bool
	changes Changes
}

// Changes is what must be stored, in one transaction, before a change is acknowledged.
type Changes struct {
	// Entries replace the stored ones of the same key; nil deletes. Their content is the book's own affair.
	Entries map[string]json.RawMessage
	Events  []Event
	// Outages have ended.
	Outages []Outage
}

// The keys of the stored entries.
const (
	nodePrefix    = "node/"
	unknownPrefix = "unknown/"
	pauseKey      = "pause"
)

// record is all that is kept of one node.
type record struct {
	name string
	// stored says that the store has an entry for the node, or is about to.
	stored bool

	Cordons []*cordon `json:"cordons,omitempty"`
	Marks   []mark    `json:"marks,omitempty"`
	Outage  *Outage   `json:"outage,omitempty"`
	// Failures counts how often the node has failed since it was last in for long.
	Failures int       `json:"failures,omitempty"`
	Returned time.Time `json:"returned,omitzero"`
}

// Open reads a book from its stored entries. Call Settle next.
func Open(config *conf.Config, entries map[string]json.RawMessage, now time.Time) (*Book, error) {
	b := &Book{
		config: config, index: hostlist.NewIndex(nil),
		records: map[string]*record{}, unknown: map[string]*stranger{}, dirty: map[string]bool{},
	}
	for entry, data := range entries {
		var into any = &b.pause
		if name, ok := strings.CutPrefix(entry, nodePrefix); ok {
			b.records[name] = &record{name: name, stored: true}
			into = b.records[name]
		} else if name, ok := strings.CutPrefix(entry, unknownPrefix); ok {
			b.unknown[name] = &stranger{}
			into = b.unknown[name]
		} else if entry != pauseKey {
			continue
		}
		if err := json.Unmarshal(data, into); err != nil {
			return nil, fmt.Errorf("cordons: entry %q: %w", entry, err)
		}
	}
	for _, r := range b.records {
		for _, c := range r.Cordons {
			b.excuseSilence(c, now)
		}
	}
	return b, nil
}

// excuseSilence gives a source time to repeat itself, since it could not be heard while the book was closed.
func (b *Book) excuseSilence(c *cordon, now time.Time) {
	if c.Expires.IsZero() || !c.automatic() {
		return
	}
	grace := min(c.Expires.Sub(c.Heard), b.silence(c.Source).StaleAfter.Duration)
	if soonest := now.Add(grace); c.Expires.Before(soonest) {
		c.Expires = soonest.UTC()
	}
}

// Flush returns what has changed since the last call. If that cannot be stored, open the book anew.
func (b *Book) Flush() (Changes, error) {
	changes := b.changes
	changes.Entries = make(map[string]json.RawMessage, len(b.dirty))
	for entry := range b.dirty {
		changes.Entries[entry] = nil
		if value := b.entry(entry); value != nil {
			data, err := json.Marshal(value)
			if err != nil {
				return Changes{}, fmt.Errorf("cordons: entry %q: %w", entry, err)
			}
			changes.Entries[entry] = data
		}
	}
	b.changes, b.dirty = Changes{}, map[string]bool{}
	return changes, nil
}

func (b *Book) entry(entry string) any {
	if name, ok := strings.CutPrefix(entry, nodePrefix); ok && b.records[name] != nil {
		return b.records[name]
	}
	if name, ok := strings.CutPrefix(entry, unknownPrefix); ok && b.unknown[name] != nil {
		return b.unknown[name]
	}
	if entry == pauseKey && b.pause.Paused {
		return b.pause
	}
	return nil
}

func (b *Book) touch(r *record) { b.dirty[nodePrefix+r.name], r.stored = true, true }

// record returns a node's record, and starts one if need be.
func (b *Book) record(node string) *record {
	if b.records[node] == nil {
		b.records[node] = &record{name: node}
	}
	return b.records[node]
}

func (b *Book) sorted() []*record {
	return slices.SortedFunc(maps.Values(b.records), func(x, y *record) int { return strings.Compare(x.name, y.name) })
}

func (r *record) find(k key) *cordon {
	for _, c := range r.Cordons {
		if c.key == k {
			return c
		}
	}
	return nil
}

func (r *record) any(test func(*cordon) bool) bool { return slices.ContainsFunc(r.Cordons, test) }

// lead is the cordon that best explains the node's mode, or nil.
func (r *record) lead() *cordon {
	if len(r.Cordons) == 0 {
		return nil
	}
	return slices.MinFunc(r.Cordons, moreTelling)
}

// Cordons lists every cordon, by node, and within a node from the strongest.
func (b *Book) Cordons(now time.Time) []Cordon {
	var list []Cordon
	for _, r := range b.sorted() {
		for _, c := range slices.SortedStableFunc(slices.Values(r.Cordons), moreTelling) {
			staleAfter := b.silence(c.Source).StaleAfter.Duration
			list = append(list, Cordon{
				Node: r.name, Group: b.machines[r.name].Group, Source: c.Source, Check: c.Check,
				Action: c.effect(), Barred: b.presentNames(c.Barred), State: c.State, Why: c.Why, By: c.By,
				Since: c.Since, Heard: c.Heard, Stale: c.failing() && staleAfter > 0 && now.Sub(c.Heard) >= staleAfter,
				Starts: c.Starts, Deadline: c.Deadline, Expires: c.Expires, Returns: c.Returns,
				WaitsFor: c.WaitsFor, Confirmed: c.Confirmed, Failures: r.Failures,
			})
		}
	}
	return list
}

// presentNames follows the renamings of groups, and sorts.
func (b *Book) presentNames(groups []string) []string {
	var names []string
	for _, group := range groups {
		names = append(names, b.config.Canonical(group))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Effect is what a node's cordons together demand of it.
type Effect struct {
	// Action is Out, Drain or empty.
	Action Action
	Barred []string
	// FinishBy is the start of planned maintenance, or zero.
	FinishBy time.Time
	// Deadline is when a drain turns into Out, or zero.
	Deadline time.Time
	Why      string
}

// Effects returns the effect on each node that is restricted.
func (b *Book) Effects() map[string]Effect {
	effects := map[string]Effect{}
	for name, r := range b.records {
		var effect Effect
		var reasons []*cordon
		for _, c := range r.Cordons {
			switch c.State {
			case Waiting:
				continue
			case Planned:
				effect.FinishBy = earliest(effect.FinishBy, c.Starts)
			default:
				effect.Barred = append(effect.Barred, c.Barred...)
			}
			effect.Deadline = earliest(effect.Deadline, c.evictsAt())
			reasons = append(reasons, c)
		}
		if len(reasons) == 0 {
			continue
		}
		lead := slices.MinFunc(reasons, moreTelling)
		if lead.closes() {
			effect.Action = lead.effect()
		}
		effect.Barred, effect.Why = b.presentNames(effect.Barred), lead.describe(b.config.Location())
		if len(reasons) > 1 {
			effect.Why += fmt.Sprintf(", and %d more", len(reasons)-1)
		}
		effects[name] = effect
	}
	return effects
}

// evictsAt is when a cordon that does not evict now will; zero if never.
func (c *cordon) evictsAt() time.Time {
	if c.State == Planned && (c.Action == Out || c.Grace > 0) {
		return c.Starts.Add(c.Grace)
	}
	return c.Deadline
}
