package web

import (
	"fmt"
	"strings"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/hostlist"
	"groupshare/recovery"
)

// act does what a form asks, and goes back to the form's page, which then says what was done.
func act(v *visit) error {
	action := map[string]func(*form) string{
		"decide": decideSignedIn, "ratio": setRatio, "auto": setStanding, "auto-revoke": revokeStanding,
		"filler": setFiller, "caution": setCaution, "reserve": planReturn, "reserve-cancel": cancelReturn,
		"cordon": cordonNodes, "release": releaseNodes, "confirm": confirmRemovals, "pause": pauseRecovery,
	}[v.r.PathValue("action")]
	if action == nil {
		return api.NotFoundf("there is no such action")
	}
	if err := v.checkFormToken(); err != nil {
		return err
	}
	f := &form{visit: v}
	done := notice{action(f), "good"}
	if f.err != nil {
		return f.err
	}
	if f.warning != "" {
		done = notice{done.Text + " " + v.Sentence(f.warning), "warn"}
	}
	v.h.notices.Store(v.session, done)
	return v.redirect(v.Param("back"))
}

func setRatio(f *form) string {
	terms := submit(f, api.SetRatio, api.RatioRequest{Group: f.Param("group"), Ratio: f.number("ratio"), Why: f.Param("why")})
	if terms.Ratio < terms.Floor {
		f.warning = fmt.Sprintf("the site's minimum share of %d%% still applies", terms.Floor)
	}
	return fmt.Sprintf("The ratio of %s is now %d%%.", terms.Group, terms.Ratio)
}

func setStanding(f *form) string {
	terms := submit(f, api.SetStanding, api.StandingRequest{Group: f.Param("group"), Min: f.number("min"), Max: f.number("max")})
	if terms.Standing == nil {
		return ""
	}
	return fmt.Sprintf("The ratio of %s will be tuned from %d%% to %d%% without asking.", terms.Group, terms.Standing.Min, terms.Standing.Max)
}

func revokeStanding(f *form) string {
	terms := submit(f, api.RevokeStanding, api.TermsGroup{Group: f.Param("group")})
	return fmt.Sprintf("The standing approval is revoked. The ratio stays at %d%%.", terms.Ratio)
}

func setFiller(f *form) string {
	choice := f.choice("filler", "on", "off")
	terms := submit(f, api.SetFiller, api.FillerRequest{Group: f.Param("group"), Filler: new(choice == "on")})
	return fmt.Sprintf("Filler is %s for %s.", choice, terms.Group)
}

func setCaution(f *form) string {
	terms := submit(f, api.SetCaution, api.CautionRequest{Group: f.Param("group"), Caution: f.number("caution")})
	return fmt.Sprintf("The caution of %s is now %d.", terms.Group, terms.Caution)
}

func planReturn(f *form) string {
	r := submit(f, api.PlanReturn, api.ReturnRequest{
		Group: f.Param("group"), From: f.time("from"), Until: f.time("until"), Count: f.count("nodes"), Why: f.Param("why"),
	})
	f.warning = r.Warning
	return fmt.Sprintf("The return of %s is planned from %s until %s.", count(len(r.Nodes), "node"), f.Time(r.From), f.Time(r.Until))
}

func cancelReturn(f *form) string {
	r := submit(f, api.CancelReturn, api.Numbered{ID: f.id()})
	return fmt.Sprintf("The return planned from %s is cancelled.", f.Time(r.From))
}

func cordonNodes(f *form) string {
	return f.describe(submit(f, api.CordonNodes, api.CordonOrder{
		Nodes: f.r.PostForm["nodes"], Action: recovery.Action(f.choice("order", "out", "drain")), Why: f.Param("why"),
		DeadlineSeconds: uint32(f.span("deadline") / time.Second), From: f.time("from"), Until: f.time("until"),
	}))
}

func releaseNodes(f *form) string {
	outcomes := submit(f, api.ReleaseNodes, api.ReleaseOrder{
		Nodes: f.r.PostForm["nodes"], Force: f.Param("force") != "", Planned: f.Param("planned") != "", Why: f.Param("why"),
	})
	for _, o := range outcomes {
		if o.Status != "in" {
			f.warning = "a cordon remains: " + o.Why
		}
	}
	return f.describe(outcomes)
}

func confirmRemovals(f *form) string {
	nodes := f.r.PostForm["nodes"]
	return f.describe(submit(f, api.ConfirmRemovals, api.Confirmation{Nodes: nodes, All: len(nodes) == 0, Why: f.Param("why")}))
}

func pauseRecovery(f *form) string {
	paused := f.choice("automation", "paused", "running") == "paused"
	submit(f, api.PauseRecovery, api.PauseOrder{Paused: paused, Why: f.Param("why")})
	return "Automatic removals are " + f.Param("automation") + "."
}

// describe says where nodes stand after an order.
func (f *form) describe(outcomes []api.NodeOutcome) string {
	byStatus := map[string][]string{}
	for _, o := range outcomes {
		byStatus[o.Status] = append(byStatus[o.Status], hostlist.Short(o.Node))
	}
	var parts []string
	for _, status := range []string{"in", "out", "draining", "barred", "planned"} {
		if nodes := byStatus[status]; len(nodes) > 0 {
			parts = append(parts, fmt.Sprintf("%.200s: %s.", hostlist.Compress(nodes), status))
		}
	}
	if len(outcomes) == 1 && outcomes[0].Emptying != nil {
		parts = append(parts, f.Sentence(outcomes[0].Emptying.Summary))
	}
	if len(parts) == 0 {
		return "No node was affected."
	}
	return strings.Join(parts, " ")
}
