package lending

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"groupshare/controller"
	"groupshare/controller/plan"
	"groupshare/internal/api"
	"groupshare/internal/format/prose"
	"groupshare/internal/format/when"
	"groupshare/internal/store"
)

const (
	mostReturns = 100 // for each group
	mostCores   = 1_000_000_000
	// A guest that was matched just in time starts, and so ends, a little later. That is worth no mail.
	lateBy = time.Minute
	// longestAgo lets today's date stand for now. An earlier start is a slip, such as last year's number.
	longestAgo = when.Day
)

// plannedReturn is what is stored of a return.
type plannedReturn struct {
	ID    uint64    `json:"id"`
	Group string    `json:"group"`
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
	Count int       `json:"count,omitempty"`
	Cores int       `json:"cores,omitempty"`
	Who   string    `json:"who"`
	Why   string    `json:"why,omitempty"`
	// Promised is the safe time that the owners were last told.
	Promised time.Time `json:"promised"`
}

var returns = store.Table[plannedReturn]("returns")

func (r plannedReturn) forPlan() plan.Return {
	return plan.Return{ID: strconv.FormatUint(r.ID, 10), From: r.From, Until: r.Until, Nodes: r.Count, Cores: r.Cores}
}

func (b Book) putReturn(r plannedReturn) error { return returns.Put(b.Tx, store.IDKey(r.ID), r) }

// Returns lists the planned returns that have not ended, earliest first.
func (b Book) Returns(_ api.Caller, in api.ReturnQuery) (list []api.PlannedReturn, err error) {
	if in.Group != "" {
		if in.Group, err = b.known(in.Group); err != nil {
			return nil, err
		}
	}
	all, err := returns.Values(b.Tx)
	for _, r := range all {
		if (in.Group == "" || r.Group == in.Group) && r.Until.After(b.Now) {
			list = append(list, b.outlook(r, b.Cycle))
		}
	}
	slices.SortStableFunc(list, func(x, y api.PlannedReturn) int { return x.From.Compare(y.From) })
	return list, err
}

// PlanReturn plans a return, and says at once if guests that run already may outlast its start.
// A request that repeats one of the same caller plans nothing more.
func (b Book) PlanReturn(by api.Caller, in api.ReturnRequest) (_ api.PlannedReturn, err error) {
	r := plannedReturn{
		From: when.Later(in.From, b.Now).UTC().Truncate(time.Second), Until: in.Until.UTC().Truncate(time.Second),
		Count: in.Count, Cores: in.Cores, Who: by.Name, Why: in.Why,
	}
	if r.Group, err = b.Decidable(in.Group, in.Why); err != nil {
		return api.PlannedReturn{}, err
	}
	planned, err := returns.Values(b.Tx)
	if err != nil {
		return api.PlannedReturn{}, err
	}
	planned = slices.DeleteFunc(planned, func(other plannedReturn) bool { return other.Group != r.Group })
	if err := b.checkReturn(in, r, len(planned)); err != nil {
		return api.PlannedReturn{}, err
	}
	for _, first := range planned {
		if r.repeats(first, b.Now) {
			return warned(b.outlook(first, b.Cycle), "You had planned this already, so nothing was added."), nil
		}
	}
	if r.ID, err = returns.NextID(b.Tx); err != nil {
		return api.PlannedReturn{}, err
	}
	replanned, err := b.replan(r)
	if err != nil {
		return api.PlannedReturn{}, err
	}
	shown := b.outlook(r, replanned)
	r.Promised = shown.SafeFrom
	if err := b.putReturn(r); err != nil {
		return api.PlannedReturn{}, err
	}
	if b.Now.Sub(in.From) > lateBy {
		shown = warned(shown, fmt.Sprintf("Its start, %s, has passed, so it begins now.", b.moment(in.From)))
	}

	nodes := "all nodes"
	if r.Count > 0 {
		nodes = prose.Count(r.Count, "node")
	} else if r.Cores > 0 {
		nodes = prose.Count(r.Cores, "core")
	}
	detail := fmt.Sprintf("return %d planned, %s from %s until %s", r.ID, nodes, b.moment(r.From), b.moment(r.Until))
	return shown, b.Announce(Change{By: by, Group: r.Group, Action: "reserve", Detail: detail, Why: r.Why})
}

func (r plannedReturn) repeats(first plannedReturn, now time.Time) bool {
	sameStart := when.Later(first.From, now).Equal(when.Later(r.From, now))
	return sameStart && r.Until.Equal(first.Until) && r.Count == first.Count && r.Cores == first.Cores && r.Who == first.Who && r.Why == first.Why
}

func warned(r api.PlannedReturn, warning string) api.PlannedReturn {
	r.Warning = strings.TrimSpace(warning + " " + r.Warning)
	return r
}

// checkReturn refuses a return that a group cannot have beside as many others.
func (b Book) checkReturn(in api.ReturnRequest, r plannedReturn, others int) error {
	switch {
	case in.From.IsZero() || in.Until.IsZero():
		return api.Invalidf("a return needs both from and until")
	case b.Now.Sub(in.From) > longestAgo:
		return api.Invalidf("the start, %s, is more than a day in the past", b.moment(in.From))
	case !r.Until.After(r.From):
		return api.Invalidf("the return would end at %s, which is not after %s", b.moment(r.Until), b.moment(r.From))
	case r.Count < 0:
		return api.Invalidf("the number of nodes cannot be %d", r.Count)
	case r.Cores < 0 || r.Cores > mostCores:
		return api.Invalidf("the number of cores cannot be %d", r.Cores)
	case r.Count > 0 && r.Cores > 0:
		return api.Invalidf("give a number of nodes or of cores, not both")
	case !b.Config.Groups[r.Group].OwnsNodes():
		return api.Conflictf("%s owns no nodes", r.Group)
	case others >= mostReturns:
		return api.Conflictf("%s has %d planned returns, which is the limit: cancel one first", r.Group, others)
	}
	return nil
}

// CancelReturn lends a return's nodes again.
func (b Book) CancelReturn(by api.Caller, in api.ReturnCancellation) (api.PlannedReturn, error) {
	r, found, err := returns.Get(b.Tx, store.IDKey(in.ID))
	if err != nil {
		return api.PlannedReturn{}, err
	} else if !found {
		return api.PlannedReturn{}, api.NotFoundf("there is no planned return %d; it may have ended or been cancelled", in.ID)
	}
	if err := by.MayDecideFor(b.Config.Canonical(r.Group)); err != nil {
		return api.PlannedReturn{}, err
	}
	if err := checkWhy(in.Why); err != nil {
		return api.PlannedReturn{}, err
	}
	if err := b.endReturn(r); err != nil {
		return api.PlannedReturn{}, err
	}
	detail := fmt.Sprintf("return %d cancelled, which was from %s until %s", r.ID, b.moment(r.From), b.moment(r.Until))
	return b.outlook(r, b.Cycle), b.Announce(Change{By: by, Group: r.Group, Action: "reserve-cancel", Detail: detail, Why: in.Why})
}

func (b Book) endReturn(r plannedReturn) error {
	t, err := b.load(r.Group)
	if err != nil {
		return err
	}
	if !r.From.After(b.Now) {
		t.Agreement.Since = b.Now
	}
	if err := groupTerms.Put(b.Tx, r.Group, t); err != nil {
		return err
	}
	return returns.Delete(b.Tx, store.IDKey(r.ID))
}

// watchReturns tells the owners of a return that has become later than they were promised,
// as when a guest started before the nodes heard of it, or a chosen node failed.
func (b Book) watchReturns() error {
	all, err := returns.Values(b.Tx)
	if err != nil {
		return err
	}
	for _, r := range all {
		if !b.Cycle.Result.Returns[r.forPlan().ID].FreeAt.After(r.Promised.Add(lateBy)) {
			continue
		}
		shown := b.outlook(r, b.Cycle)
		r.Promised = shown.SafeFrom
		if err := b.putReturn(r); err != nil {
			return err
		}
		if err := b.tell(r.Group, fmt.Sprintf("return %d may be late", r.ID), prose.Wrap(shown.Warning)+"\n"); err != nil {
			return err
		}
	}
	return nil
}

// outlook says how a return stands in a cycle, which may be nil.
func (b Book) outlook(r plannedReturn, c *controller.Cycle) api.PlannedReturn {
	c = cmp.Or(c, &controller.Cycle{})
	outlook, planned := c.Result.Returns[r.forPlan().ID]
	shown := api.PlannedReturn{
		ID: r.ID, Group: r.Group, From: r.From, Until: r.Until, Count: r.Count, Cores: r.Cores, Who: r.Who, Why: r.Why,
		Nodes: append([]string{}, outlook.Nodes...), SafeFrom: when.Later(r.From, outlook.FreeAt),
	}
	if !planned {
		shown.SafeFrom = when.Later(r.From, r.Promised)
	}
	var warnings []string
	if shown.SafeFrom.After(r.From) {
		warnings = append(warnings, fmt.Sprintf("Guests that already run may outlast %s, and none is killed: the earliest safe time is %s.",
			b.moment(r.From), b.moment(shown.SafeFrom)))
	}
	if planned {
		warnings = append(warnings, shortfalls(c, r, outlook.Nodes)...)
	}
	if b.Config.Jobs.AtLimit == "warn" {
		warnings = append(warnings, "This site lets jobs run past their limits, so guests may stay longer.")
	}
	if c.Snapshot == nil || c.Snapshot.Stale {
		warnings = append(warnings, "What is known of the pool is stale, so other guests may be running.")
	}
	shown.Warning = strings.Join(warnings, " ")
	return shown
}

// shortfalls says in what a return gives less than its owner may expect.
func shortfalls(c *controller.Cycle, r plannedReturn, chosen []string) (warnings []string) {
	alwaysLent, returnable, endless := 0, 0, 0
	for i := range c.Snapshot.Nodes {
		n := &c.Snapshot.Nodes[i]
		if n.Owner != r.Group {
			continue
		}
		cores := c.Result.Nodes[i].Cores
		alwaysLent += cores.MinimumShare
		returnable += beyondGuarantee(cores) - cores.MinimumShare
		if _, isChosen := slices.BinarySearch(chosen, n.Name); isChosen {
			for _, run := range n.Runs {
				if c.SafeUntil(i, &run).IsZero() && !c.Result.Nodes[i].Directive.Owns(run.Group) {
					endless++
				}
			}
		}
	}
	if len(chosen) < r.Count {
		warnings = append(warnings, fmt.Sprintf("Only %s beyond the guarantee can be returned.", prose.Count(len(chosen), "node")))
	}
	if returnable < r.Cores {
		warnings = append(warnings, fmt.Sprintf("Only %s beyond the guarantee can be returned.", prose.Count(returnable, "core")))
	}
	if alwaysLent > 0 && (r.Count+r.Cores == 0 || len(warnings) > 0) {
		warnings = append(warnings, fmt.Sprintf("The site's minimum share keeps %s lent.", prose.Count(alwaysLent, "core")))
	}
	if endless > 0 {
		warnings = append(warnings, fmt.Sprintf("No end is known for %s of others with no limit on these nodes.", prose.Count(endless, "job")))
	}
	return warnings
}
