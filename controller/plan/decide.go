package plan

import (
	"cmp"
	"time"

	"groupshare/internal/pool"
)

// decide turns what was found about each node into its directive, role and reason.
func (p *Planner) decide() {
	p.result.Nodes = resized(p.result.Nodes, len(p.nodes))
	for i := range p.nodes {
		n, decision := &p.nodes[i], &p.result.Nodes[i]
		*decision = Decision{}
		if len(p.policy.Extended) > 0 {
			decision.Directive.Extended = p.policy.Extended[n.Name]
		}
		if n.estate == nil {
			decision.Role, decision.Reason = Unmanaged, "no group owns it"
			continue
		}
		d := &decision.Directive
		d.Owner, d.Formerly, d.Mode = n.estate.group.name, n.estate.group.formerly, pool.Reserved
		d.UnlimitedTier = p.unlimited
		if n.open() {
			d.Mode = pool.Shared
		}
		if d.GuestWalltime = p.guestWalltime(n); d.GuestWalltime > 0 {
			d.LendUntil = n.lendUntil
			d.GuestsNeedGPU = n.Total.GPUs > 0 && !n.estate.group.config.AnyGuestOnGPUs
		}
		decision.Role, decision.Reason = n.explain()
		if n.Trouble == pool.Left && !n.cordoned() {
			decision.Reason = string(n.Trouble) + ", and keeps its role until it counts as gone"
		}
		if d.LendUntil != 0 {
			decision.Reason += "; guests must end by " + moment(d.LendUntil) + ", for a planned return"
		}
		if n.restriction != nil {
			p.restrict(decision, n.restriction)
		}
	}
}

func (p *Planner) guestWalltime(n *node) int64 {
	switch {
	case n.held || n.returned:
		return 0
	case n.standing == brief, n.standing == guaranteed && n.estate.group.terms.Filler:
		return p.shortest
	case n.standing.isLent():
		return p.longest
	}
	return 0
}

func (n *node) explain() (Role, string) {
	switch {
	case n.cordoned():
		return Cordoned, "cordoned"
	case n.standing == unavailable:
		return Unhealthy, string(n.Trouble)
	case n.standing == guaranteed:
		return Guaranteed, n.explainGuarantee()
	case n.returned:
		return Returned, "reserved for a planned return"
	case n.standing == kept:
		return Kept, "beyond the ratio that its owner lends"
	case n.standing == minimum:
		return MinimumShare, "lent under the site's minimum share, and never recalled"
	case n.held && n.spareSince != 0:
		return Recalled, "recalled; its owner no longer waits for it, so it will soon be lent again"
	case n.held && n.guestCores > 0:
		return Recalled, "recalled for its owner's waiting jobs; the running guests finish first"
	case n.held:
		return Recalled, "recalled for its owner's waiting jobs"
	case n.offset:
		return Lent, "lent although its owner waits, because the owner borrows more than it lends"
	case n.standing == brief:
		return Lent, "lent to the shortest tier only, because its owner has lately needed it"
	}
	return Lent, "lent under its owner's ratio"
}

func (n *node) explainGuarantee() string {
	switch filler := n.estate.group.terms.Filler; {
	case n.estate.named > 0 && !n.named:
		return "guaranteed in place of a named node that its owner cannot use"
	case filler && (n.held || n.returned):
		return "guaranteed; no filler while its owner needs it"
	case filler:
		return "guaranteed; takes filler while its owner has nothing waiting"
	}
	return "guaranteed to its owner"
}

// restrict adds a node's cordons to its decision.
func (p *Planner) restrict(decision *Decision, r *pool.Restriction) {
	d := &decision.Directive
	if r.Barred != "" {
		d.Barred = r.Barred
		// Jobs queued before a renaming carry the former name.
		for _, g := range p.groups {
			if g.formerly != "" && r.Barred.Has(g.name) {
				d.Barred += "," + g.formerly
			}
		}
	}
	if !r.FinishBy.IsZero() {
		d.FinishBy = r.FinishBy.Unix()
	}
	switch {
	case r.Mode != "":
		d.Mode, decision.Reason = r.Mode, cmp.Or(r.Why, decision.Reason)
	case r.Why != "":
		decision.Reason += "; " + r.Why
	}
}

func moment(t int64) string { return time.Unix(t, 0).UTC().Format("2006-01-02 15:04:05 UTC") }

// admits reports whether the node's directive, as far as it is decided, and its traits let the batch's jobs start.
func (p *Planner) admits(n *node, b *batch) bool {
	d := &p.result.Nodes[n.index].Directive
	if d.Judge(&b.Job, p.clock) != pool.Admitted || !b.CanRunOn(n.Node) {
		return false
	}
	// The answer changes when the job could no longer end in time.
	for _, end := range [...]int64{d.FinishBy, d.LendUntil} {
		if end != 0 {
			p.reached(end - int64(b.Limit/time.Second) + 1)
		}
	}
	return true
}
