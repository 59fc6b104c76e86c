package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"groupshare/internal/api"
	"groupshare/internal/pool"
)

const (
	// maxPoolRows keeps the pool's page short. An owner's groups are added, and the page of groups has them all.
	maxPoolRows = 12
	// maxProposalItems is how many proposals are named one by one among the things that need attention.
	maxProposalItems = 3
)

type poolPage struct {
	*visit
	groupTable
	Attention []attention
	Now       usage
	Stranded  int64
	Span      span
	History   *history
	Map       nodeMap
}

// groupTable is the table of groups.
type groupTable struct {
	Groups []groupRow
	// WorkScale is the most cores that any group runs and waits for.
	WorkScale int
	// NoGroup is the last row, if there are such jobs.
	NoGroup *usage
}

type groupRow struct {
	api.GroupStatus
	Use      usage
	Proposed bool
}

// attention is one thing that somebody should look at.
type attention struct {
	// Tone is ask, warn or bad.
	Tone, Text string
	// Page, if set, is where to look, and Verb is the link's text.
	Page, Verb string
}

func showPool(v *visit) error {
	if err := v.open("pool", "Pool"); err != nil {
		return err
	}
	page := poolPage{visit: v, Span: v.chosenSpan("day")}
	proposals, err := api.ListProposals.Call(v.ctx, v.conn, api.ProposalQuery{})
	if err != nil {
		return err
	}
	nodes, err := api.ListNodes.Call(v.ctx, v.conn, api.NodeQuery{})
	if err != nil {
		return err
	}
	if page.History, err = v.history(api.HistoryQuery{From: v.now.Add(-page.Span.length), Until: v.now}); err != nil {
		return err
	}
	page.Map, page.groupTable = v.nodeMap(nodes.Nodes), newGroupTable(v.Status, proposals)
	page.Now, page.Stranded = sumUsage(v.Status.Usage())
	page.Attention = v.attention(proposals, page.Map.Legend)
	if len(page.Groups) > maxPoolRows {
		page.sortBy("work")
		own := slices.DeleteFunc(page.Groups[maxPoolRows:], func(g groupRow) bool { return !v.Caller.Owns(g.Group) })
		page.Groups = page.Groups[:maxPoolRows+len(own)]
	}
	return v.render(http.StatusOK, "pool", page)
}

func showGroups(v *visit) error {
	if err := v.open("groups", "Groups"); err != nil {
		return err
	}
	proposals, err := api.ListProposals.Call(v.ctx, v.conn, api.ProposalQuery{})
	if err != nil {
		return err
	}
	page := struct {
		*visit
		groupTable
	}{v, newGroupTable(v.Status, proposals)}
	page.sortBy(v.Param("sort"))
	return v.render(http.StatusOK, "groups", page)
}

func newGroupTable(status *api.Status, proposals []api.Proposal) groupTable {
	t := groupTable{WorkScale: status.NoGroup.Running + status.NoGroup.Waiting}
	if t.WorkScale > 0 {
		t.NoGroup = &usage{status.NoGroup}
	}
	for _, g := range status.Groups {
		proposed := slices.ContainsFunc(proposals, func(p api.Proposal) bool { return p.Group == g.Group })
		t.Groups, t.WorkScale = append(t.Groups, groupRow{g, usage{g.Usage}, proposed}), max(t.WorkScale, g.Running+g.Waiting)
	}
	return t
}

// sortBy puts the greatest of a column first. Any other name leaves the groups in the order of their names.
func (t groupTable) sortBy(column string) {
	value := map[string]func(*groupRow) int{
		"ratio": func(g *groupRow) int { return g.Ratio }, "owned": func(g *groupRow) int { return g.Owned },
		"lent": func(g *groupRow) int { return g.Lent }, "borrowed": func(g *groupRow) int { return g.Borrowed },
		"running": func(g *groupRow) int { return g.Running }, "waiting": func(g *groupRow) int { return g.Waiting },
		"work": func(g *groupRow) int { return g.Running + g.Waiting },
	}[column]
	if value != nil {
		slices.SortStableFunc(t.Groups, func(a, b groupRow) int { return cmp.Compare(value(&b), value(&a)) })
	}
}

// sumUsage returns the whole pool's figures, and the cores that idle while jobs wait.
func sumUsage(byGroup map[string]pool.Usage) (whole usage, stranded int64) {
	f := pool.FiguresOf(byGroup)[pool.Whole]
	return usage{pool.Usage{
		Owned: int(f.Owned), Shared: int(f.Shared), OwnUse: int(f.OwnUse), Lent: int(f.Lent), NoGroupUse: int(f.NoGroupUse), UnrunnableJobs: int(f.UnrunnableJobs),
		IdleReserved: int(f.IdleReserved), IdleShared: int(f.IdleShared), Waiting: int(f.Waiting), WaitingJobs: int(f.WaitingJobs),
	}}, f.Stranded
}

func (v *visit) attention(proposals []api.Proposal, states []stateCount) []attention {
	var items []attention
	var others []string
	for _, p := range proposals {
		if len(proposals) > maxProposalItems && !v.Caller.Owns(p.Group) {
			others = append(others, p.Group)
			continue
		}
		items = append(items, attention{
			"ask", fmt.Sprintf("A proposal asks %s to lend %d%% instead of %d%%. It expires %s.", p.Group, p.To, p.From, v.Relative(p.Expires)),
			"groups/" + p.Group, map[bool]string{true: "Decide", false: "See it"}[v.MayDecide(p.Group)],
		})
	}
	if len(others) > 0 {
		items = append(items, attention{"ask", fmt.Sprintf("Proposals are open for %s.", count(len(others), "group")), "groups", "See them"})
	}
	for _, warning := range v.Status.Warnings {
		items = append(items, attention{"warn", v.Sentence(strings.TrimSpace(warning)), v.Status.WarningPages[warning], "See more"})
	}
	for _, s := range states {
		if s.State == out || s.State == draining {
			verb := map[bool]string{true: "is", false: "are"}[s.Count == 1]
			items = append(items, attention{"warn", fmt.Sprintf("%s %s %s.", count(s.Count, "node"), verb, s.State), "nodes?mode=" + string(s.State), "See why"})
		}
	}
	return items
}
