package web

import (
	"fmt"
	"html/template"
	"net/http"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/chart"
	"groupshare/internal/pool"
)

// maxWaiters is how many waiting groups a proposal's chart names.
const maxWaiters = 6

// proposalView is an open proposal with its evidence drawn.
type proposalView struct {
	api.Proposal
	Charts []template.HTML
	// Action is where the forms go, and Mine says whether to show them.
	Action string
	Mine   bool
}

// ReturnTime says how long it can take to get a lent core back.
func (p *proposalView) ReturnTime() string {
	return spanWords(time.Duration(p.ReturnSeconds) * time.Second)
}

func (v *visit) viewProposal(p api.Proposal) (*proposalView, error) {
	view := &proposalView{Proposal: p, Action: v.Root + "do/decide", Mine: v.MayDecide(p.Group)}
	h, err := v.history(api.HistoryQuery{Group: p.Group, Class: p.Class, From: p.Evidence.From, Until: p.Evidence.Until})
	if p.Class != "" && (api.StatusOf(err) == http.StatusNotFound || err == nil && h.Recorded == 0) {
		// In a pool of one class, only the whole group is recorded.
		h, err = v.history(api.HistoryQuery{Group: p.Group, From: p.Evidence.From, Until: p.Evidence.Until})
	}
	switch {
	case api.StatusOf(err) == http.StatusUnauthorized: // a mailed link shows only its own proposal
	case err != nil:
		return nil, err
	case p.To > p.From:
		view.Charts = append(view.Charts, h.titled("Cores of "+p.Group+" that were reserved",
			h.series("In use", chart.Area, ownColour, func(m *pool.Means) float64 { return m.Reserved - m.IdleReserved }),
			h.series("Idle", chart.Area, idleColour, func(m *pool.Means) float64 { return m.IdleReserved }),
			h.series("Guarantee", chart.Dashed, chart.Indigo, func(m *pool.Means) float64 { return m.Guaranteed })))
	default:
		view.Charts = append(view.Charts, h.titled("Cores of "+p.Group+" that were recalled",
			h.series("Recalled", chart.Area, chart.Sky, func(m *pool.Means) float64 { return m.Recalled }),
			h.series("Still shared", chart.Area, lentColour, func(m *pool.Means) float64 { return m.Shared })))
	}
	view.Charts = append(view.Charts, evidenceBars(p))
	return view, nil
}

func evidenceBars(p api.Proposal) template.HTML {
	label, hours, colour := "Idle beyond the guarantee", p.Evidence.IdleCoreHours, outColour
	if p.To < p.From {
		label, hours, colour = "Recalled", p.Evidence.RecalledCoreHours, chart.Sky
	}
	categories, own, waited := []string{p.Group}, []float64{hours}, []float64{0}
	for _, w := range p.Evidence.Waited[:min(len(p.Evidence.Waited), maxWaiters)] {
		categories, own, waited = append(categories, w.Group), append(own, 0), append(waited, w.CoreHours)
	}
	return chart.Bars{
		Title: "Core-hours in that time", Categories: categories, Stacked: true,
		Series: []chart.BarSeries{{Name: label, Colour: colour, Values: own}, {Name: "Waited for", Colour: waitingColour, Values: waited}},
	}.HTML()
}

// decisionPage is the page of a proposal's mailed link.
type decisionPage struct {
	*visit
	Owner string
	// Proposal is nil once it cannot be decided. Outcome then says what became of it, and Next where to go.
	Proposal      *proposalView
	Outcome, Next string
}

func showDecision(v *visit) error {
	secret := v.r.PathValue("secret")
	link, err := api.OpenLink.Call(v.ctx, v.conn, api.LinkSecret{Secret: secret})
	if api.StatusOf(err) == http.StatusNotFound {
		v.Title, v.Notice, v.refusal = "Nothing to decide", notice{}, nil
		return v.render(http.StatusNotFound, "decide", decisionPage{visit: v, Outcome: v.Sentence(err.Error())})
	} else if err != nil {
		return err
	}
	view, err := v.viewProposal(link.Proposal)
	if err != nil {
		return err
	}
	view.Action, view.Mine, v.Title = v.Root+"decide/"+secret, true, "Proposal for "+link.Proposal.Group
	return v.render(http.StatusOK, "decide", decisionPage{visit: v, Owner: link.Owner, Proposal: view})
}

// decide needs no session and no form token: the link's secret is both.
func decide(v *visit) error {
	secret, f := v.r.PathValue("secret"), &form{visit: v}
	r, err := v.h.links.once(v, func() (receipt, error) {
		var decided api.Proposal
		if f.rejects() {
			decided = submit(f, api.RejectByLink, api.LinkRejection{Secret: secret, Why: v.Param("why")})
		} else {
			decided = submit(f, api.ApproveByLink, api.LinkApproval{Secret: secret, Approval: f.approval()})
		}
		return receipt{time: v.now, notice: notice{Text: v.outcome(decided)}, page: "groups/" + decided.Group}, f.err
	})
	if err != nil {
		v.show(f.receipt("decide/"+secret, ""))
		return showDecision(v)
	}
	v.Title = "Thank you"
	return v.render(http.StatusOK, "decide", decisionPage{visit: v, Outcome: r.notice.Text, Next: r.page})
}

func decideSignedIn(f *form) string {
	if f.rejects() {
		return f.outcome(submit(f, api.RejectProposal, api.ProposalRejection{ID: f.id(), Why: f.Param("why")}))
	}
	return f.outcome(submit(f, api.ApproveProposal, api.ProposalApproval{ID: f.id(), Approval: f.approval()}))
}

func (f *form) rejects() bool { return f.choice("decision", "approve", "reject") == "reject" }

func (f *form) approval() api.Approval {
	return api.Approval{Ratio: f.number("ratio"), Until: f.time("until"), Why: f.Param("why")}
}

// outcome says what a decision did.
func (v *visit) outcome(p api.Proposal) string {
	of := ""
	if p.Class != "" {
		of = " of class " + p.Class
	}
	switch d := p.Decision; {
	case d == nil:
		return ""
	case p.State == api.ProposalRejected:
		return fmt.Sprintf("Rejected: %s goes on lending %d%%%s.", p.Group, d.Ratio, of)
	case !d.Until.IsZero():
		return fmt.Sprintf("Approved: %s lends %d%%%s until %s, and then %d%% again.", p.Group, d.Ratio, of, v.Time(d.Until), p.From)
	default:
		return fmt.Sprintf("Approved: %s now lends %d%%%s.", p.Group, d.Ratio, of)
	}
}
