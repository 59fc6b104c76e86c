package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"groupshare/internal/api"
	"groupshare/internal/table"
	"groupshare/toolkit"
)

func (a *app) whyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why JOB",
		Short: "Say why a job waits or was held, and what would help",
		Long: `Say why a job waits or was held, and what would help. Of a cluster, it explains the first job that is held,
or else the first that waits. If the controller answers, its reasons and your group's borrowing weight are added.`,
		Args: cobra.MatchAll(cobra.ExactArgs(1), jobIDArgs), ValidArgsFunction: a.completeJobs,
	}
	scheddFlag(cmd)
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		e, err := a.jobClient(cmd).Why(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		if err := a.addControllersView(cmd.Context(), e); err != nil {
			a.notef("The controller's reasons are left out: %v", err)
		}
		return a.printExplanation(*format, e)
	}
	return cmd
}

// addControllersView adds what only the controller knows: why nodes have their modes, and the group's weight.
func (a *app) addControllersView(ctx context.Context, e *toolkit.Explanation) error {
	var examples []string
	for _, reason := range e.Reasons {
		examples = append(examples, reason.Nodes[:min(len(reason.Nodes), 1)]...)
	}
	if len(examples) == 0 {
		return nil
	}
	conn, err := a.connect()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	list, err := api.ListNodes.Call(ctx, conn, api.NodeQuery{Names: examples})
	if err != nil {
		return err
	}
	for i := range e.Reasons {
		reason := &e.Reasons[i]
		if at := slices.IndexFunc(list.Nodes, func(n api.Node) bool { return len(reason.Nodes) > 0 && n.Name == reason.Nodes[0] }); at >= 0 {
			n := list.Nodes[at]
			reason.Text += fmt.Sprintf(" (%s is %s: %s)", n.Name, n.Role, n.Reason)
		}
	}
	status, err := api.GetStatus.Call(ctx, conn, api.None{})
	for _, g := range status.Groups {
		if g.Group == e.Job.Group && g.Weight > 0 {
			e.Reasons = append(e.Reasons, toolkit.Reason{
				Text: fmt.Sprintf("when groups compete for shared cores, your group's borrowing weight is %.4g: %s", g.Weight, g.WeightParts),
			})
		}
	}
	return err
}

func (a *app) printExplanation(format table.Format, e *toolkit.Explanation) error {
	if format == table.JSON {
		return table.WriteJSON(a.stdout, e)
	}
	type line struct{ kind, text string }
	lines := []line{{"summary", e.Summary}}
	for _, reason := range e.Reasons {
		lines = append(lines, line{"reason", reason.Text})
	}
	for _, advice := range e.Advice {
		lines = append(lines, line{"advice", advice})
	}
	if format == table.CSV {
		return table.Write(a.stdout, format, lines,
			table.Col("kind", func(l line) any { return l.kind }), table.Col("text", func(l line) any { return l.text }))
	}
	a.printf("%s", table.Printable(e.Summary))
	for i, l := range lines[1:] {
		if l.kind != lines[i].kind {
			a.printf("%s", map[string]string{"reason": "Why:", "advice": "What would help:"}[l.kind])
		}
		a.printf("  - %s", table.Printable(l.text))
	}
	return nil
}
