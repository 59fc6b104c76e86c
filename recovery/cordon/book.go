package cordon

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"groupshare/conf"
	"groupshare/internal/format/hostlist"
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

	records   map[string]*record
	unknown   map[string]*unknownRecord
	truncated map[string]*Truncation
	pause     Pause
	tally     tally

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
	nodePrefix      = "node/"
	unknownPrefix   = "unknown/"
	truncatedPrefix = "truncated/"
	pauseKey        = "pause"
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
		records: map[string]*record{}, unknown: map[string]*unknownRecord{}, truncated: map[string]*Truncation{}, dirty: map[string]bool{},
	}
	for entry, data := range entries {
		var into any = &b.pause
		if name, ok := strings.CutPrefix(entry, nodePrefix); ok {
			b.records[name] = &record{name: name, stored: true}
			into = b.records[name]
		} else if name, ok := strings.CutPrefix(entry, unknownPrefix); ok {
			b.unknown[name] = &unknownRecord{}
			into = b.unknown[name]
		} else if source, ok := strings.CutPrefix(entry, truncatedPrefix); ok {
			b.truncated[source] = &Truncation{}
			into = b.truncated[source]
		} else if entry != pauseKey {
			continue
		}
		if err := json.Unmarshal(data, into); err != nil {
			return nil, fmt.Errorf("cordons: entry %q: %w", entry, err)
		}
	}
	for _, r := range b.records {
		for _, c := range r.Cordons {
			b.extendExpiry(c, now)
		}
	}
	return b, nil
}

// extendExpiry gives a source time to repeat itself, since it could not be heard while the book was closed.
func (b *Book) extendExpiry(c *cordon, now time.Time) {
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
	if source, ok := strings.CutPrefix(entry, truncatedPrefix); ok && b.truncated[source] != nil {
		return b.truncated[source]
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

// count returns how many of the cordons are automatic, or are not.
func (r *record) count(automatic bool) (n int) {
	for _, c := range r.Cordons {
		if c.automatic() == automatic {
			n++
		}
	}
	return n
}

// lead is the cordon that best explains the node's mode, or nil.
func (r *record) lead() *cordon {
	if len(r.Cordons) == 0 {
		return nil
	}
	return slices.MinFunc(r.Cordons, strongerFirst)
}
