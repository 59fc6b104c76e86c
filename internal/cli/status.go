package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"groupshare/internal/api"
	"groupshare/internal/format/table"
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
)

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "status", Short: "Show each group's cores: owned, guaranteed, lent, borrowed, running and waiting", Args: cobra.NoArgs,
		Long: `Shows each group's cores after the last cycle. Shared cores are on offer, and lent ones are those that
guests use now: filler and preemptible guests can make that more than is shared.
Jobs that belong to no group have a row "(none)". What is stale, or needs attention, goes to standard error.`,
	}
	format, every := formatFlag(cmd), 2*time.Second
	watch := cmd.Flags().Bool("watch", false, "keep showing it until Ctrl-C")
	cmd.Flags().Var((*when.Duration)(&every), "every", "how often --watch asks")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if every < time.Second {
			return usagef("--every must be a second at least")
		}
		conn, err := a.connect()
		if err != nil {
			return err
		}
		if *watch {
			return a.watchStatus(cmd.Context(), conn, *format, every)
		}
		return showStatus(cmd.Context(), conn, *format, a.stdout, a.stderr)
	}
	return cmd
}

func showStatus(ctx context.Context, conn api.Conn, format table.Format, data, notes io.Writer) error {
	status, err := api.GetStatus.Call(ctx, conn, api.None{})
	if err != nil {
		return err
	}
	type row = api.GroupStatus
	columns := []table.Column[row]{
		table.Col("group", func(g row) any { return g.Group }),
		table.Col("ratio", func(g row) any {
			if !g.OwnsNodes && format == table.Text {
				return nil
			}
			return g.Ratio
		}),
		table.Col("owned", func(g row) any { return g.Owned }),
		table.Col("guaranteed", func(g row) any { return g.Guaranteed }),
		table.Col("shared", func(g row) any { return g.Shared }),
		table.Col("recalled", func(g row) any { return g.Recalled }),
		table.Col("unavailable", func(g row) any { return g.Unavailable }),
		table.Col("lent", func(g row) any { return g.Lent }),
		table.Col("borrowed", func(g row) any { return g.Borrowed }),
		table.Col("running", func(g row) any { return g.Running }),
		table.Col("waiting", func(g row) any { return g.Waiting }),
	}
	if format != table.Text || slices.ContainsFunc(status.Groups, func(g row) bool { return g.Weight != 0 }) {
		columns = append(columns, table.Col("weight", func(g row) any { return g.Weight }), table.Col("weight_parts", func(g row) any { return g.WeightParts }))
	}
	if format != table.Text || slices.ContainsFunc(status.Groups, func(g row) bool { return g.ClassRatios != nil }) {
		columns = append(columns, table.Col("class_ratios", func(g row) any { return describeRatios(g.ClassRatios) }))
	}
	if status.NoGroup != (pool.Usage{}) {
		status.Groups = append(status.Groups, row{Group: pool.NoGroup, Usage: status.NoGroup})
	}
	if err := table.Write(data, format, status.Groups, columns...); err != nil {
		return err
	}
	if format == table.Text {
		if _, err := fmt.Fprintln(notes, status.DescribeBackups()+"."); err != nil {
			return err
		}
	}
	if status.Observe {
		status.Warnings = append(status.Warnings, "observing only: no node is told of this plan")
	}
	for _, warning := range status.Warnings {
		if _, err := fmt.Fprintln(notes, "warning:", table.Printable(warning)); err != nil {
			return err
		}
	}
	return nil
}

// watchStatus redraws a terminal, and elsewhere prints the status again whenever it changes.
func (a *app) watchStatus(ctx context.Context, conn api.Conn, format table.Format, every time.Duration) error {
	const clearScreen = "\x1b[H\x1b[2J"
	var shown string
	for {
		var data, notes bytes.Buffer
		err := showStatus(ctx, conn, format, &data, &notes)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // Ctrl-C is how a watch ends
		} else if status := api.StatusOf(err); status < 500 {
			return err
		} else if err != nil {
			fmt.Fprintln(&notes, "warning:", err)
		}
		if frame := data.String() + notes.String(); isTerminal(a.stdout) {
			a.printf("%s%s\n\n%s", clearScreen, a.now().Format(time.DateTime), frame)
		} else if frame != shown {
			shown = frame
			_, _ = data.WriteTo(a.stdout) // see printf
			_, _ = notes.WriteTo(a.stderr)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(every):
		}
	}
}
