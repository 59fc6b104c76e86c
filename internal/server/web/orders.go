package web

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
)

// orderNodes does what the pressed button of the order form says. Enter presses none of them.
func orderNodes(f *form) string {
	switch order := f.Param("order"); order {
	case "in":
		return releaseNodes(f)
	case "drain", "out":
		return cordonNodes(f, api.CordonAction(order))
	}
	f.refuse("nothing was done yet: press Drain, Take out or Bring in")
	return ""
}

func cordonNodes(f *form, action api.CordonAction) string {
	if f.Param("force") != "" {
		f.refuse("force goes only with Bring in")
	}
	return f.describe(submit(f, api.CordonNodes, api.CordonOrder{
		Nodes: f.r.PostForm["nodes"], Action: action, Why: f.Param("why"), Seen: f.seen(),
		DeadlineSeconds: uint32(f.span("deadline") / time.Second), From: f.time("from"), Until: f.time("until"),
	}))
}

func releaseNodes(f *form) string {
	if f.Param("deadline")+f.Param("from")+f.Param("until") != "" {
		f.refuse("Bring in acts at once: clear the deadline, the start and the end")
	}
	outcomes := submit(f, api.ReleaseNodes, api.ReleaseOrder{
		Nodes: f.r.PostForm["nodes"], Force: f.Param("force") != "", Why: f.Param("why"), Seen: f.seen(),
	})
	if i := slices.IndexFunc(outcomes, func(o api.NodeOutcome) bool { return o.Status != "in" }); i >= 0 {
		f.warning = fmt.Sprintf("a cordon remains on %s: %s", hostlist.Short(outcomes[i].Node), outcomes[i].Why)
	}
	return f.describe(outcomes)
}

func liftOrder(f *form) string {
	order := api.ReleaseOrder{Nodes: f.r.PostForm["nodes"], Order: f.required("id"), Why: f.Param("why"), Seen: f.seen()}
	return "That order is lifted. " + f.describe(submit(f, api.ReleaseNodes, order))
}

func confirmRemovals(f *form) string {
	outcomes := submit(f, api.ConfirmRemovals, api.Confirmation{Nodes: f.r.PostForm["nodes"], Why: f.Param("why"), Seen: f.seen()})
	if others := submit(f, api.GetRecovery, api.None{}).Waiting; len(others) > 0 {
		f.warning = "still held back: " + nodeList(others)
	}
	return f.describe(outcomes)
}

func (f *form) seen() api.Seen { return api.Seen{AsOf: f.drawing().Time} }

func pauseOfForm(f *form) api.Pause { return submit(f, api.GetRecovery, api.None{}).Pause }

func pauseFacts(v *visit, pause api.Pause) facts {
	state := "running"
	if pause.Paused {
		state = fmt.Sprintf("paused by %s since %s (%s)", pause.By, v.Time(pause.Since), pause.Why)
	}
	return facts{"automatic removal": state}
}

func pauseRecovery(f *form, _ api.Pause) string {
	submit(f, api.PauseRecovery, api.PauseOrder{Paused: true, Why: f.Param("why")})
	return "Automatic removals are paused."
}

func resumeRecovery(f *form, _ api.Pause) string {
	submit(f, api.PauseRecovery, api.PauseOrder{Why: f.Param("why")})
	return "Automatic removals are running."
}

// maxNodesWithJobs is for how many nodes an outcome names the jobs.
const maxNodesWithJobs = 5

// describe says where nodes stand after an order, and which jobs that concerns.
func (f *form) describe(outcomes []api.NodeOutcome) string {
	byStatus := map[string][]string{}
	for _, o := range outcomes {
		byStatus[o.Status] = append(byStatus[o.Status], o.Node)
	}
	var parts []string
	if !slices.ContainsFunc(outcomes, func(o api.NodeOutcome) bool { return o.Changed }) {
		parts = append(parts, "Nothing changed.")
	}
	for _, status := range []string{"in", "out", "draining", "barred", "planned"} {
		if nodes := byStatus[status]; len(nodes) > 0 {
			parts = append(parts, nodeList(nodes)+": "+status+".")
		}
	}
	var moreJobs int
	var named, more []string
	for _, o := range outcomes {
		switch {
		case o.Emptying == nil || o.Emptying.Jobs == 0 && len(outcomes) > 1:
		case len(named) < maxNodesWithJobs:
			named = append(named, hostlist.Short(o.Node)+": "+o.Emptying.Summary+".")
		default:
			moreJobs, more = moreJobs+o.Emptying.Jobs, append(more, o.Node)
		}
	}
	if len(more) > 0 {
		named = append(named, fmt.Sprintf("That goes for %s on %s.", count(moreJobs, "more job"), nodeList(more)))
	}
	f.warning = strings.TrimSpace(strings.Join(named, " ") + " " + f.Sentence(f.warning))
	return strings.Join(parts, " ")
}

// nodeList names nodes for a reader, in a line or two.
func nodeList(nodes []string) string {
	short := make([]string, len(nodes))
	for i, node := range nodes {
		short[i] = hostlist.Short(node)
	}
	const longest = 200
	list := hostlist.Compress(short)
	if len(list) > longest {
		return fmt.Sprintf("%.*s… (%s)", longest, list, count(len(nodes), "node"))
	}
	return list
}
