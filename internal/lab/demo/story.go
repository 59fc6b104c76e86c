package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"groupshare/internal/api"
)

const summaryEvery = 10 * time.Second

// told is what the story has said so far.
type told struct {
	roles     map[string]string
	proposals map[uint64]api.ProposalState
	summary   string
	summaryAt time.Time
	lost      float64
	booksAt   time.Time
}

// narrate tells of each change that the API shows. A failed call is made good by the next.
func (d *demo) narrate(ctx context.Context) {
	t := &told{roles: map[string]string{}, proposals: map[uint64]api.ProposalState{}}
	for pause(ctx, time.Second) {
		if nodes, err := api.ListNodes.Call(ctx, d.API, api.NodeQuery{}); err == nil {
			d.tellOfNodes(t, nodes.Nodes)
		}
		if proposals, err := api.ListProposals.Call(ctx, d.API, api.ProposalQuery{All: true}); err == nil {
			d.tellOfProposals(t, proposals)
		}
		if status, err := api.GetStatus.Call(ctx, d.API, api.None{}); err == nil && time.Since(t.summaryAt) > summaryEvery {
			d.tellOfUse(t, status.Groups)
		}
		if report, err := api.GetReport.Call(ctx, d.API, api.ReportQuery{}); err == nil {
			d.tellOfBooks(t, report.Total)
		}
	}
}

func (d *demo) tellOfNodes(t *told, nodes []api.Node) {
	for _, node := range nodes {
		role := fmt.Sprint(node.Role, node.SharedCores < node.Cores)
		if before, known := t.roles[node.Name]; known && before != role {
			guests := ""
			if node.Role == "recalled" && node.GuestCores > 0 {
				guests = fmt.Sprintf(" Guests still run on %d cores.", node.GuestCores)
			}
			d.say("%s is %s (%s).%s", node.Name, node.Mode, node.Reason, guests)
		}
		t.roles[node.Name] = role
	}
}

func (d *demo) tellOfProposals(t *told, proposals []api.Proposal) {
	for _, p := range slices.Backward(proposals) {
		switch {
		case t.proposals[p.ID] == p.State:
		case p.State == api.ProposalOpen:
			d.say(`★ Proposal %d asks %s to lend %d%% in place of %d%%. %s
          You decide, on the dashboard or with:  groupshare approve %[1]d   or   groupshare reject %[1]d --why TEXT`,
				p.ID, p.Group, p.To, p.From, p.Reason)
		case p.Decision != nil:
			d.say("★ Proposal %d is %s; %s lends %d%%.", p.ID, p.State, p.Group, p.Decision.Ratio)
		}
		t.proposals[p.ID] = p.State
	}
}

func (d *demo) tellOfBooks(t *told, total api.ReportRow) {
	if total.LostCPUHours > t.lost {
		t.lost = total.LostCPUHours
		d.say("✂ An owner has reclaimed its cores. Preemptible guests have lost %.0f core-seconds so far, for which nobody pays.", t.lost*3600)
	}
	if total.HEPscoreHours != nil && time.Since(t.booksAt) > peakLength {
		t.booksAt = time.Now()
		d.say("The books show %.3f core-hours, which the nodes' scores make %.2f HEPscore23-hours.", total.CoreHours, *total.HEPscoreHours)
	}
}

func (d *demo) tellOfUse(t *told, groups []api.GroupStatus) {
	var parts []string
	for _, g := range groups {
		switch {
		case g.Running+g.Waiting > 0:
			parts = append(parts, fmt.Sprintf("%s runs on %d cores, %d of them borrowed, with %d waiting", g.Group, g.Running, g.Borrowed, g.Waiting))
		case g.Lent > 0:
			parts = append(parts, fmt.Sprintf("%s is idle and lends %d", g.Group, g.Lent))
		}
	}
	if summary := strings.Join(parts, "; "); summary != t.summary && summary != "" {
		t.summary, t.summaryAt = summary, time.Now()
		d.say("%s.", summary)
	}
}
