package cli

import (
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"groupshare/internal/api"
	"groupshare/internal/format/table"
)

func (a *app) nodesCommand() *cobra.Command {
	var query api.NodeQuery
	cmd := &cobra.Command{
		Use: "nodes [NODE...]", Short: "List the nodes, each with its mode and the reason for it",
		Long: "List the nodes, each with its mode and the reason for it. A node is shared if it lends any of its cores,\n" +
			"and the column SHARED says how many.",
		Example: "  groupshare nodes --group bes --mode shared\n  groupshare nodes 'bws[001-020]'",
	}
	cmd.Flags().StringVar(&query.Group, "group", "", "only this group's nodes")
	cmd.Flags().StringVar(&query.Mode, "mode", "", "only reserved, shared, draining, out or unmanaged nodes")
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query.Names = args
		list, err := call(a, cmd, api.ListNodes, query)
		if err != nil {
			return err
		}
		columns := []table.Column[api.Node]{
			table.Col("node", func(n api.Node) any { return n.Name }),
			table.Col("owner", func(n api.Node) any { return n.Owner }),
			table.Col("class", func(n api.Node) any { return n.Class }),
			table.Col("mode", func(n api.Node) any { return n.Mode }),
			table.Col("cores", func(n api.Node) any { return n.Cores }),
			table.Col("busy", func(n api.Node) any { return n.BusyCores }),
			table.Col("guests", func(n api.Node) any { return n.GuestCores }),
			table.Col("follows", func(n api.Node) any { return strconv.FormatBool(n.Follows) }),
			table.Col("reason", func(n api.Node) any { return n.Reason }),
		}
		// Programs may count a CSV's columns, and a table's long reason must come last.
		at := len(columns)
		if *format == table.Text {
			at--
		}
		return table.Write(a.stdout, *format, list.Nodes, slices.Insert(columns, at, table.Col("shared", func(n api.Node) any { return n.SharedCores }))...)
	}
	return cmd
}

func (a *app) auditCommand() *cobra.Command {
	var query api.AuditQuery
	cmd := &cobra.Command{Use: "audit", Short: "Show who changed what, when and why, newest first", Args: cobra.NoArgs}
	cmd.Flags().StringVar(&query.Group, "group", "", "only this group's events")
	cmd.Flags().StringVar(&query.Node, "node", "", "only this node's events")
	cmd.Flags().StringVar(&query.Search, "search", "", "only events that hold all these `WORDS`")
	cmd.Flags().IntVar(&query.Limit, "limit", 100, "the most events to show")
	cmd.Flags().String("since", "", "only events from this `TIME` on, as in 2027-01-05 or -2d")
	cmd.Flags().String("until", "", "only events before this `TIME`")
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if query.Since, query.Until, err = a.sitePeriod(cmd, "since"); err != nil {
			return err
		}
		events, err := call(a, cmd, api.ListAudit, query)
		if err != nil {
			return err
		}
		if len(events) == query.Limit {
			a.notef("These are the last %d events; --limit shows more.", query.Limit)
		}
		return table.Write(a.stdout, *format, events,
			table.Col("time", func(e api.AuditEvent) any { return e.Time.Local() }),
			table.Col("who", func(e api.AuditEvent) any { return e.Who }),
			table.Col("action", func(e api.AuditEvent) any { return e.Action }),
			table.Col("group", func(e api.AuditEvent) any { return e.Group }),
			table.Col("node", func(e api.AuditEvent) any { return e.Node }),
			table.Col("detail", func(e api.AuditEvent) any { return e.Detail }),
			table.Col("why", func(e api.AuditEvent) any { return e.Why }))
	}
	return cmd
}
