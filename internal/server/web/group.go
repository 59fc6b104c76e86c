package web

import (
	"cmp"
	"html/template"
	"net/http"
	"slices"
	"time"

	"groupshare/internal/api"
)

// maxUserRows keeps a group's page short.
const maxUserRows = 15

type groupPage struct {
	*visit
	Group    api.GroupStatus
	Use      usage
	Terms    api.Terms
	Proposal *proposalView
	// LastProposal is the one that ended last, if none is open.
	LastProposal *api.Proposal
	Returns      []api.PlannedReturn
	Span         span
	History      *history
	Map          nodeMap
	// Guests are the groups on its nodes, and Users are its own users, wherever they run.
	Guests, Users []runRow
	MoreUsers     int
	Members       *memberList
	Reclaims      *reclaims
	Awards        []api.AwardProgress
	Weight        *api.GroupWeight
	Starts        []startRow
	MoreStarts    int
}

// runRow sums the running jobs of one guest group or one user.
type runRow struct {
	Name                               string
	Jobs, Cores, Borrowed, Preemptible int
	// GoneBy is zero if some job has no limit.
	GoneBy time.Time
}

func showGroup(v *visit) error {
	if err := v.open("groups", ""); err != nil {
		return err
	}
	terms, err := api.GetTerms.Call(v.ctx, v.conn, api.TermsGroup{Group: v.r.PathValue("group")})
	if err != nil {
		return err
	}
	page := &groupPage{visit: v, Terms: terms, Span: v.chosenSpan("week"), Group: api.GroupStatus{Group: terms.Group}}
	if i := slices.IndexFunc(v.Status.Groups, func(g api.GroupStatus) bool { return g.Group == terms.Group }); i >= 0 {
		page.Group = v.Status.Groups[i]
	}
	v.Title, page.Use = terms.Group, usage{page.Group.Usage}
	for _, load := range []func() error{page.loadLending, page.loadWork, page.loadStarts, page.loadMembers, page.loadReclaims, page.loadMerit} {
		if err := load(); err != nil {
			return err
		}
	}
	return v.render(http.StatusOK, "group", page)
}

func (p *groupPage) loadLending() (err error) {
	if p.History, err = p.history(api.HistoryQuery{Group: p.Terms.Group, From: p.now.Add(-p.Span.length), Until: p.now}); err != nil {
		return err
	}
	if p.Returns, err = api.ListReturns.Call(p.ctx, p.conn, api.ReturnQuery{Group: p.Terms.Group}); err != nil {
		return err
	}
	id := cmp.Or(p.Terms.Proposal, p.Terms.LastProposal)
	if id == 0 {
		return nil
	}
	proposal, err := api.GetProposal.Call(p.ctx, p.conn, api.Numbered{ID: id})
	if err != nil {
		return err
	}
	if proposal.Decision != nil {
		p.LastProposal = &proposal
		return nil
	}
	p.Proposal, err = p.viewProposal(proposal)
	return err
}

func (p *groupPage) loadWork() error {
	name := p.Terms.Group
	nodes, err := api.ListNodes.Call(p.ctx, p.conn, api.NodeQuery{Group: name})
	if err != nil {
		return err
	}
	here, err := api.ListRuns.Call(p.ctx, p.conn, api.RunQuery{Owner: name})
	if err != nil {
		return err
	}
	own, err := api.ListRuns.Call(p.ctx, p.conn, api.RunQuery{Group: name})
	if err != nil {
		return err
	}
	p.Map = p.nodeMap(nodes.Nodes)
	p.Guests = slices.DeleteFunc(sumRuns(here, func(r api.Running) string { return r.Group }), func(r runRow) bool { return r.Name == name })
	users := sumRuns(own, func(r api.Running) string { return r.User })
	p.Users, p.MoreUsers = users[:min(len(users), maxUserRows)], max(0, len(users)-maxUserRows)
	return nil
}

func (p *groupPage) loadMerit() (err error) {
	if p.Awards, err = api.ListAwards.Call(p.ctx, p.conn, api.AwardQuery{Group: p.Terms.Group}); err != nil {
		return err
	}
	weights, err := api.ListWeights.Call(p.ctx, p.conn, api.None{})
	if i := slices.IndexFunc(weights, func(w api.GroupWeight) bool { return w.Group == p.Terms.Group && w.SharePercent > 0 }); i >= 0 {
		p.Weight = &weights[i]
	}
	return err
}

// sumRuns returns a row for each name, the one with most cores first.
func sumRuns(runs []api.Running, nameOf func(api.Running) string) []runRow {
	var rows []runRow
	at := map[string]int{}
	for _, run := range runs {
		if _, seen := at[nameOf(run)]; !seen {
			at[nameOf(run)], rows = len(rows), append(rows, runRow{Name: nameOf(run), GoneBy: run.GoneBy})
		}
		row := &rows[at[nameOf(run)]]
		row.Jobs, row.Cores, row.Preemptible = row.Jobs+run.Jobs, row.Cores+run.Cores, row.Preemptible+run.PreemptibleCores
		if run.Owner != "" && run.Owner != run.Group {
			row.Borrowed += run.Cores
		}
		if !row.GoneBy.IsZero() && (run.GoneBy.IsZero() || run.GoneBy.After(row.GoneBy)) {
			row.GoneBy = run.GoneBy
		}
	}
	slices.SortFunc(rows, func(a, b runRow) int { return cmp.Or(b.Cores-a.Cores, cmp.Compare(a.Name, b.Name)) })
	return rows
}

// UserBar draws a user's cores against those of the busiest.
func (p *groupPage) UserBar(r runRow) template.HTML {
	return bar(float64(p.Users[0].Cores), segment{"own", "on its own nodes", float64(r.Cores - r.Borrowed)}, segment{"borrowed", "borrowed", float64(r.Borrowed)})
}

// AwardBar draws how much of an award is used.
func (*groupPage) AwardBar(a api.AwardProgress) template.HTML {
	return bar(max(a.CoreYears, a.Used), segment{"borrowed", "core-years used", a.Used}, segment{"idle", "left", a.CoreYears - a.Used})
}

// WeightBar draws the parts of the borrowing weight.
func (p *groupPage) WeightBar() template.HTML {
	w := p.Weight
	return bar(w.Total, segment{"off", "floor", w.Floor}, segment{"own", "from its award", w.Award}, segment{"lent", "from lending", w.Lending})
}

// GaveAndGot draws the core-hours lent and borrowed on one scale.
func (p *groupPage) GaveAndGot() []template.HTML {
	lent, borrowed := p.History.Hours.Lent, p.History.Hours.Borrowed
	return []template.HTML{
		bar(max(lent, borrowed), segment{"lent", "core-hours lent", lent}),
		bar(max(lent, borrowed), segment{"borrowed", "core-hours borrowed", borrowed}),
	}
}
