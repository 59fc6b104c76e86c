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
	// ownsSome says that the job's group has a node, suitable or not.
	ownsSome, ownsWanted bool
}

func (f *Facts) survey() *survey {
	s := &survey{closed: map[obstacle]*tally{}}
	for i := range f.Nodes {
		n := &f.Nodes[i]
		own := f.owns(n)
		s.ownsSome = s.ownsSome || own
		if !f.Analysis.Wanted[n.Name] {
			continue
		}
		s.ownsWanted = s.ownsWanted || own
		switch o := f.obstacle(n); {
		case o.rule != "":
			if s.closed[o] == nil {
				s.closed[o] = &tally{}
			}
			s.closed[o].add(n)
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

// obstacle is zero for a node that would take the job if it had room.
func (f *Facts) obstacle(n *pool.Node) obstacle {
	o := obstacle{kind: "other", rule: f.rule(n)}
	switch {
	case f.owns(n):
		o.kind = "own"
	case n.Advertised.Mode == pool.Shared:
		o.kind = "shared"
	}
	return o
}

func (f *Facts) rule(n *pool.Node) string {
	d := &n.Advertised
	switch {
	case n.Trouble == pool.Drained:
		return "are being drained by HTCondor"
	case n.Trouble != "":
		return "refuse all work"
	case !f.Analysis.Suited[n.Name]:
		return "are closed to it by the site's own policy (START)"
	case d.Mode == "" && f.Site != nil && f.Site.Enforce:
		return "belong to no group, and so take no job"
	}
	use := d.UseOf(n, f.Now)
	switch d.Judge(&f.Job.Job, &use, f.Now) {
	case pool.Admitted:
		return ""
	case pool.NodeClosed:
		return "are out of service"
	case pool.GroupBarred:
		return "are closed to " + f.Job.Group + " for now"
	case pool.EndsTooLate:
		return "take only jobs that end by " + f.moment(d.FinishBy) + ", for maintenance"
	case pool.MakingRoom:
		return "are kept for a job that has waited longer"
	case pool.NeedsLimit:
		if d.Mode == pool.Shared {
			return "take jobs of " + longestLoan(d) + " at most"
		}
	case pool.GuestTooLong:
		if d.Mode == pool.Shared {
			return "take jobs of " + longestLoan(d) + " at most"
		}
		return "are reserved for their owners, apart from jobs of " + longestLoan(d) + " at most"
	case pool.GuestNotListed:
		return "are lent to other groups first, whose turn it is"
	case pool.LoanEndsSooner:
		return "take only guests that end by " + f.moment(d.LendUntil)
	case pool.GuestNeedsGPU:
		return "take only guests that ask for a GPU"
	}
	return "are reserved for their owners"
}

func longestLoan(d *pool.Directive) string {
	return spanWords(time.Duration(d.GuestWalltime) * time.Second)
}

func (f *Facts) moment(unix int64) string {
	return time.Unix(unix, 0).In(f.Now.Location()).Format("2 Jan 15:04 MST")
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
	for _, o := range slices.SortedFunc(maps.Keys(s.closed), func(a, b obstacle) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(s.closed[b].free, s.closed[a].free), cmp.Compare(a.rule, b.rule))
	}) {
		a.because(s.closed[o].names(), "%s", o.words(s.closed[o]))
	}
	f.adviseShorter(a, s)
	f.adviseSmaller(a, s)
	if len(s.ownBusy.nodes)+len(s.othersBusy.nodes) > 0 {
		a.advise("wait: it gets its turn as running jobs end")
	} else if len(a.Advice) == 0 {
		a.advise("no node would take it at present, even if empty: wait for one of the above to change, or ask an admin")
	}
}

func (f *Facts) explainOpen(a *Account, open *tally) {
	free := prose.Count(open.free, "free core")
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

func rank(o obstacle) int { return slices.Index([]string{"own", "shared", "other"}, o.kind) }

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

// explainGuests tells of the guests on the group's nodes that take no new ones.
func (f *Facts) explainGuests(a *Account, own []*pool.Node) {
	var names []string
	var cores int
	var last time.Time
	for _, n := range own {
		if n.Advertised.Mode != pool.Reserved {
			continue
		}
		before := cores
		for _, run := range n.Runs {
			if !n.Advertised.Owns(run.Group) && run.Limit > 0 {
				cores += run.Size.CPUs
				if run.Deadline().After(last) {
					last = run.Deadline()
				}
			}
		}
		if cores > before {
			names = append(names, n.Name)
		}
	}
	if cores > 0 {
		a.because(names, "guests still use %s on nodes that are recalled or reserved for your group; they may finish, which takes %s at most",
			prose.Count(cores, "core"), when.Roughly(max(last.Sub(f.Now), time.Second).Truncate(time.Second)))
	}
}
