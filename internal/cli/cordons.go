package cli

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"groupshare/internal/api"
	"groupshare/internal/format/table"
	"groupshare/internal/format/when"
	"groupshare/internal/store"
)

func (a *app) cordonsCommand() *cobra.Command {
	var query api.CordonQuery
	cmd := &cobra.Command{Use: "cordons [NODE...]", Short: "List what keeps nodes out, and what happens next"}
	cmd.Flags().StringVar(&query.Group, "group", "", "only this group's nodes")
	cmd.Flags().StringVar((*string)(&query.State), "state", "", "only planned, waiting, active, recovering or locked cordons")
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, nodes []string) error {
		query.Nodes = nodes
		return printRows(a, cmd, *format, api.ListCordons, query,
			table.Col("node", func(c api.Cordon) any { return c.Node }),
			table.Col("source", func(c api.Cordon) any { return c.Source }),
			table.Col("check", func(c api.Cordon) any { return c.Check }),
			table.Col("action", func(c api.Cordon) any { return strings.TrimSpace(string(c.Action) + " " + strings.Join(c.Barred, ",")) }),
			table.Col("state", func(c api.Cordon) any { return c.State }),
			table.Col("since", func(c api.Cordon) any { return c.Since.Local() }),
			table.Col("why", func(c api.Cordon) any { return c.Why }),
			table.Col("outlook", func(c api.Cordon) any { return cordonOutlook(c, a.now()) }),
			table.Col("order", func(c api.Cordon) any { return c.Order }))
	}
	return cmd
}

func cordonOutlook(c api.Cordon, now time.Time) string {
	var notes []string
	if c.Stale {
		notes = append(notes, "stale: not heard for "+when.Roughly(now.Sub(c.Heard)))
	}
	if c.WaitsFor != "" {
		notes = append(notes, "kept back: "+c.WaitsFor)
	}
	if c.State == api.CordonLocked {
		notes = append(notes, "needs `groupshare node in`")
	}
	ahead := func(what string, t time.Time) {
		if t.After(now) {
			notes = append(notes, what+" in "+when.Roughly(t.Sub(now)))
		}
	}
	ahead("starts", c.Starts)
	ahead("deadline", c.Deadline)
	ahead("expires", c.Expires)
	ahead("returns", c.Returns)
	if c.Emptying != nil {
		notes = append(notes, c.Emptying.Summary)
	}
	return strings.Join(notes, "; ")
}

func (a *app) nodeHistoryCommand() *cobra.Command {
	var query api.NodeEventQuery
	cmd := &cobra.Command{Use: "history [NODE...]", Short: "Show when and why nodes left and came back, newest first"}
	cmd.Flags().IntVar(&query.Limit, "limit", 100, "the most events to show")
	cmd.Flags().String("since", "", "only events from this `TIME` on, as in 2027-01-05 or -2d")
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, nodes []string) (err error) {
		query.Nodes = nodes
		if query.Since, err = a.siteTime(cmd, "since"); err != nil {
			return err
		}
		events, err := call(a, cmd, api.ListNodeEvents, query)
		if err != nil {
			return err
		}
		if len(events) == query.Limit {
			a.notef("These are the last %d events; --limit shows more.", query.Limit)
		}
		return table.Write(a.stdout, *format, events,
			table.Col("time", func(e api.NodeEvent) any { return e.Time.Local() }),
			table.Col("node", func(e api.NodeEvent) any { return e.Node }),
			table.Col("event", func(e api.NodeEvent) any { return e.Kind }),
			table.Col("source", func(e api.NodeEvent) any { return e.Source }),
			table.Col("check", func(e api.NodeEvent) any { return e.Check }),
			table.Col("by", func(e api.NodeEvent) any { return cmp.Or(e.By, store.Controller) }),
			table.Col("why", func(e api.NodeEvent) any { return e.Why }),
			table.Col("detail", func(e api.NodeEvent) any { return e.Detail }))
	}
	return cmd
}

func (a *app) removalLimitsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "limits", Short: "Show the caps on automatic removals, and how much of each is used", Args: cobra.NoArgs}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		state, err := call(a, cmd, api.GetRecovery, api.None{})
		if err != nil {
			return err
		}
		if pause := state.Pause; pause.Paused {
			a.notef("Automatic removals are paused by %s since %s. %s", pause.By, pause.Since.Local().Format(time.DateTime), pause.Why)
		}
		return table.Write(a.stdout, *format, append([]api.RemovalLimit{state.Pool}, state.Groups...),
			table.Col("group", func(l api.RemovalLimit) any { return cmp.Or(l.Group, "(pool)") }),
			table.Col("nodes", func(l api.RemovalLimit) any { return l.Nodes }),
			table.Col("limit", func(l api.RemovalLimit) any { return l.Limit }),
			table.Col("removed", func(l api.RemovalLimit) any { return l.Removed }),
			table.Col("waiting", func(l api.RemovalLimit) any { return l.Waiting }))
	}
	return cmd
}

func (a *app) unknownNodesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "unknown", Short: "List the names that monitors reported this week and that are no group's nodes", Args: cobra.NoArgs}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		state, err := call(a, cmd, api.GetRecovery, api.None{})
		if err != nil {
			return err
		}
		return table.Write(a.stdout, *format, state.Unknown,
			table.Col("name", func(u api.UnknownNode) any { return u.Name }),
			table.Col("source", func(u api.UnknownNode) any { return u.Source }),
			table.Col("check", func(u api.UnknownNode) any { return u.Check }),
			table.Col("last", func(u api.UnknownNode) any { return u.Last.Local() }),
			table.Col("problem", func(u api.UnknownNode) any { return u.Problem }))
	}
	return cmd
}

func (a *app) downtimeCommand() *cobra.Command {
	var query api.DowntimeQuery
	cmd := &cobra.Command{
		Use: "downtime", Short: "Report the time that nodes were out, draining or absent", Args: cobra.NoArgs,
		Example: "  groupshare report downtime --by group,cause --from 2027-01-01 --until 2027-02-01",
	}
	cmd.Flags().StringSliceVar(&query.By, "by", []string{"node", "group", "cause"}, "the `COLUMNS` to sum by")
	cmd.Flags().StringVar(&query.Group, "group", "", "only this group's nodes")
	cmd.Flags().String("from", "", "the `TIME` at which the period starts (default 30 days before its end)")
	cmd.Flags().String("until", "", "the `TIME` at which it ends (default now)")
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if query.From, query.Until, err = a.sitePeriod(cmd, "from"); err != nil {
			return err
		}
		keys := []table.Column[api.Downtime]{
			table.Col("node", func(d api.Downtime) any { return d.Node }),
			table.Col("group", func(d api.Downtime) any { return d.Group }),
			table.Col("cause", func(d api.Downtime) any { return d.Cause }),
		}
		var columns []table.Column[api.Downtime]
		for _, by := range query.By {
			i := slices.IndexFunc(keys, func(c table.Column[api.Downtime]) bool { return c.Name == by })
			if i < 0 {
				return usagef("--by takes node, group and cause, not %q", by)
			}
			columns = append(columns, keys[i])
		}
		return printRows(a, cmd, *format, api.GetDowntime, query, append(columns,
			table.Col("outages", func(d api.Downtime) any { return d.Outages }),
			table.Col("node_hours", func(d api.Downtime) any { return d.NodeHours }),
			table.Col("core_hours", func(d api.Downtime) any { return d.CoreHours }))...)
	}
	return cmd
}
