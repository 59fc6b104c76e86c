package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"groupshare/internal/format/table"
	"groupshare/toolkit"
	"groupshare/toolkit/explain"
)

func (a *app) whyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why JOB",
		Short: "Say why a job waits or was held, and what would help",
		Long: `Say why a job waits or was held, and what would help. Of a cluster, it explains the first job that is held,
or else the first that waits. If the controller answers, its reasons, your group's borrowing weight and the
latest time at which the job will start are added.`,
		Args: cobra.MatchAll(cobra.ExactArgs(1), jobIDArgs), ValidArgsFunction: a.completeJobs,
	}
	scheddFlag(cmd)
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client := a.jobClient(cmd)
		e, err := client.Why(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		if err := a.addControllersView(cmd.Context(), client, e); err != nil {
			a.notef("The controller's reasons are left out: %v", err)
		}
		return a.printExplanation(*format, e)
	}
	return cmd
}

// addControllersView adds what only the controller knows: why nodes have their modes, the group's weight and the job's start.
func (a *app) addControllersView(ctx context.Context, client *toolkit.Client, e *toolkit.Explanation) error {
	if !slices.ContainsFunc(e.Reasons, func(r explain.Reason) bool { return len(r.Nodes) > 0 }) {
		return nil
	}
	conn, err := a.connect()
	if err != nil {
		return err
	}
	view, err := explain.Consult(ctx, conn)
	if err != nil {
		return err
	}
	for i, reason := range e.Reasons {
		e.Reasons[i].Details = view.Nodes(reason.Nodes)
	}
	if weight := view.Weight(e.Job.Group); weight != "" {
		e.Reasons = append(e.Reasons, explain.Reason{Text: weight})
	}
	jobs := []toolkit.Job{e.Job}
	if err := client.AddStarts(ctx, conn, jobs, true); err != nil {
		return err
	}
	if e.Job = jobs[0]; e.Job.Start != (toolkit.Start{}) {
		e.When = explain.When(e.Job.By, a.now())
	}
	return nil
}

func (a *app) printExplanation(format table.Format, e *toolkit.Explanation) error {
	if format == table.JSON {
		return table.WriteJSON(a.stdout, e)
	}
	type line struct{ kind, text string }
	lines := []line{{"summary", e.Summary}}
	for _, reason := range e.Reasons {
		lines = append(lines, line{"reason", reason.Text})
		for _, detail := range reason.Details {
			lines = append(lines, line{"detail", detail})
		}
	}
	if e.When != "" {
		lines = append(lines, line{"when", e.When})
	}
	for _, advice := range e.Advice {
		lines = append(lines, line{"advice", advice})
	}
	if format == table.CSV {
		return table.Write(a.stdout, format, lines,
			table.Col("kind", func(l line) any { return l.kind }), table.Col("text", func(l line) any { return l.text }))
	}
	headings := map[string]string{"reason": "Why:\n", "when": "When:\n", "advice": "What would help:\n"}
	indents := map[string]string{"reason": "  - ", "detail": "      ", "when": "  - ", "advice": "  - "}
	for _, l := range lines {
		a.printf("%s%s%s", headings[l.kind], indents[l.kind], table.Printable(l.text))
		delete(headings, l.kind)
	}
	return nil
}
