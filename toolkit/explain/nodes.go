package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"groupshare/internal/format/prose"
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
)

// tally is some nodes that stand alike towards the job.
type tally struct {
	nodes       []*pool.Node
	cores, free int
}

func (t *tally) add(n *pool.Node) {
	t.nodes = append(t.nodes, n)
	t.cores += n.Total.CPUs
	t.free += n.Free.CPUs
}

func (t *tally) names() []string {
	names := make([]string, len(t.nodes))
	for i, n := range t.nodes {
		names[i] = n.Name
	}
	return names
}

// obstacle is why some nodes do not take the job: "240 <kind> cores are free but <rule>".
type obstacle struct{ kind, rule string }

// survey sorts the nodes that meet the job's requirements.
type survey struct {
	// These would take it: now, or when they have room.
	open, ownBusy, othersBusy tally
	closed                    map[obstacle]*tally
	// ahead holds the busy nodes again, by whom their next free cores are for.
	ahead map[obstacle]*tally
	// passes says that some node is closed only until other jobs have started or ended.
	passes bool
	// ownsSome says that the job's group has a node, suitable or not.
	ownsSome, ownsWanted bool
}

func (f *Facts) survey() *survey {
	s := &survey{closed: map[obstacle]*tally{}, ahead: map[obstacle]*tally{}}
	add := func(to map[obstacle]*tally, n *pool.Node, rule string) {
		o := obstacle{f.kindOf(n), rule}
		if to[o] == nil {
			to[o] = &tally{}
		}
		to[o].add(n)
	}
	for i := range f.Nodes {
		n := &f.Nodes[i]
		own := f.owns(n)
		s.ownsSome = s.ownsSome || own
		if !f.Analysis.Wanted[n.Name] {
			continue
		}
		s.ownsWanted = s.ownsWanted || own
		v := f.judge(n)
		if s.passes = s.passes || v.passes; v.ahead != "" {
			add(s.ahead, n, v.ahead)
		}
		switch {
		case v.rule != "":
			add(s.closed, n, v.rule)
		case n.Free.Covers(f.Job.Size):
			s.open.add(n)
		case own:
			s.ownBusy.add(n)
		default:
			s.othersBusy.add(n)
		}
	}
	return s
}

func (f *Facts) owns(n *pool.Node) bool { return f.Job.Group != "" && n.Advertised.Owns(f.Job.Group) }

func (f *Facts) kindOf(n *pool.Node) string {
	switch {
	case f.owns(n):
		return "own"
	case n.Advertised.Mode == pool.Shared:
		return "shared"
	}
	return "other"
}

func (f *Facts) explainNodes(a *Account) {
	s := f.survey()
	if len(s.open.nodes) > 0 {
		f.explainOpen(a, &s.open)
		return
	}
	f.explainOwn(a, s)
	if t := &s.othersBusy; len(t.nodes) > 0 {
		a.because(t.names(), "the %s that would take it %s", prose.Count(t.cores, "shared core"), f.busy(t))
	}
	for _, o := range inOrder(s.ahead) {
		cores := "the next free " + o.kind + " cores"
		if o.kind == "own" {
			cores = "your group's next free cores"
		}
		a.because(nil, "%s go first to %s", cores, o.rule)
	}
	for _, o := range inOrder(s.closed) {
		a.because(s.closed[o].names(), "%s", o.words(s.closed[o]))
	}
	f.adviseShorter(a, s)
	f.advisePreemptible(a, s)
	f.adviseSmaller(a, s)
	if s.passes || len(s.ownBusy.nodes)+len(s.othersBusy.nodes) > 0 {
		a.advise("wait: it gets its turn as running jobs end")
	} else if len(a.Advice) == 0 {
		a.advise("no node would take it at present, even if empty: wait for one of the above to change, or ask an admin")
	}
}

func (f *Facts) explainOpen(a *Account, open *tally) {
	free := prose.Count(f.freeFor(&f.Job.Job, open.nodes), "free core")
	if f.ReleasedEarly {
		a.because(open.names(), "%s would take it, but it was released before its last run had ended; "+
			"it waits for that, and a quiet schedd may then overlook it for up to 20 minutes", free)
		a.advise("once that run has ended, `condor_prio +0 %v` makes the schedd look again", f.Job.ID)
	} else {
		a.because(open.names(), "%s would take it now, so it should start within a negotiation cycle or two; "+
			"shorter tiers, and users who have had less of their share, go first", free)
	}
	if f.Rejection != "" && f.Rejection != "no match found" {
		a.because(nil, "the negotiator last passed it over with: %s", f.Rejection)
	}
}

func inOrder(nodes map[obstacle]*tally) []obstacle {
	rank := func(o obstacle) int { return slices.Index([]string{"own", "shared", "other"}, o.kind) }
	return slices.SortedFunc(maps.Keys(nodes), func(a, b obstacle) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(nodes[b].free, nodes[a].free), cmp.Compare(a.rule, b.rule))
	})
}

func (o obstacle) words(t *tally) string {
	count, state := t.free, "free but"
	if count == 0 {
		count, state = t.cores, "busy, and"
	}
	subject := prose.Count(count, o.kind+" core")
	if o.kind == "own" {
		subject = fmt.Sprintf("%d of your group's cores", count)
	}
	if count == 1 {
		return fmt.Sprintf("%s is %s on nodes that %s", subject, state, o.rule)
	}
	return fmt.Sprintf("%s are %s %s", subject, state, o.rule)
}

func (f *Facts) busy(t *tally) string {
	switch {
	case t.free > 0:
		return fmt.Sprintf("have %d free, but no node has room for %s", t.free, sizeWords(f.Job.Size))
	case t.cores == 1:
		return "is busy"
	}
	return "are busy"
}

func (f *Facts) explainOwn(a *Account, s *survey) {
	switch {
	case f.Job.Group == "":
		return
	case !s.ownsSome:
		a.because(nil, "your group has no nodes of its own")
	case !s.ownsWanted:
		a.because(nil, "none of your group's nodes is large enough and meets its requirements")
	case len(s.ownBusy.nodes) > 0:
		a.because(s.ownBusy.names(), "your group's %s %s", prose.Count(s.ownBusy.cores, "core"), f.busy(&s.ownBusy))
		f.explainGuests(a, s.ownBusy.nodes)
	}
}

// explainGuests tells of the guests on the group's nodes that hold cores which are no longer lent.
func (f *Facts) explainGuests(a *Account, own []*pool.Node) {
	var names []string
	var cores, evicted int
	var last time.Time
	for _, n := range own {
		d := &n.Advertised
		if d.Mode != pool.Reserved && d.LentCPUs == 0 {
			continue
		}
		held, leaving := 0, 0
		var ends time.Time
		for i := range n.Runs {
			run := &n.Runs[i]
			switch end, bounded := d.EndOf(run, f.Now); {
			case d.Owns(run.Group) || run.Backfill || !bounded:
			case d.Evict.Has(run.ID):
				leaving += run.Size.CPUs
			default:
				if held += run.Size.CPUs; end.After(ends) {
					ends = end
				}
			}
		}
		if d.Mode == pool.Shared {
			held -= d.LentCPUs
		}
		if evicted += leaving; held > 0 {
			if names, cores = append(names, n.Name), cores+held; ends.After(last) {
				last = ends
			}
		}
	}
	if evicted > 0 {
		a.because(nil, "guests are being evicted from %s, which your group has reclaimed", prose.Count(evicted, "core"))
	}
	if cores > 0 {
		a.because(names, "guests still use %s on nodes that are recalled or reserved for your group; they may finish, which takes %s at most",
			prose.Count(cores, "core"), when.Roughly(max(last.Sub(f.Now), time.Second).Truncate(time.Second)))
	}
}
