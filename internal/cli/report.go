package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"groupshare/accounting/statement"
	"groupshare/internal/api"
	"groupshare/internal/format/table"
)

func (a *app) reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "report", Short: "Show what was used, lent and borrowed in a period", Args: cobra.NoArgs,
		Long: `Hours are billed hours of runs that have ended, each counted for its part within the period.
OWN is a group's use of its own nodes, LENT is others' use of them, BORROWED is its use of others' nodes, and NET is
lent less borrowed. ACCRUING is of jobs that still run. OFFERED is the core-hours that were open to guests, UNUSED the
part that stood idle, and BUSY the utilisation of the group's nodes. WAIT is from submission to the first start.

Further tables follow as far as the period has their figures. CORE_HOURS is cores held times wall time, and EFFICIENCY
the CPU time over that, without the runs that NO_CPU_TIME counts. HEPSCORE_HOURS is core-hours times the nodes' scores.
LOST is the work that a group's jobs lost to reclaims, and RECLAIMED what guests lost on its nodes. Neither is billed.`,
		Example: "  groupshare report\n  groupshare report --by user --group bes --from 2027-01-01 --until 2027-04-01 --format csv",
	}
	by := cmd.Flags().String("by", "group", "add up by group, user, tier, node or day")
	query, format := a.periodFlags(cmd), formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !slices.Contains([]string{"group", "user", "tier", "node", "day"}, *by) {
			return usagef("--by takes group, user, tier, node or day, not %q", *by)
		}
		q, err := query()
		if err != nil {
			return err
		}
		report, err := call(a, cmd, api.GetReport, api.ReportQuery{LedgerQuery: q, By: *by})
		if err != nil {
			return err
		}
		if err := a.printReport(cmd, *format, q, report); err != nil || *format != table.Text || *by != "group" {
			return err
		}
		return a.noteAwards(cmd, q.Group)
	}
	cmd.AddCommand(a.matrixCommand(), a.runsCommand(), a.gapsCommand(), a.downtimeCommand(), a.pledgesCommand(), a.statementCommand(), a.apelCommand(), a.scoresCommand())
	return cmd
}

func (a *app) printReport(cmd *cobra.Command, format table.Format, q api.LedgerQuery, report api.Report) error {
	const layout = "2006-01-02 15:04 -07:00"
	widened := !q.From.IsZero() && q.From.Unix() > report.From.Unix() || !q.Until.IsZero() && q.Until.Unix() < report.Until.Unix()
	if widened {
		a.notef("A day whose runs are pruned can only be reported whole.")
	}
	if format == table.Text || widened {
		a.notef("From %s until %s", report.From.Format(layout), report.Until.Format(layout))
	}
	if err := statement.WriteReport(a.stdout, format, report); err != nil {
		return err
	}
	gaps, err := call(a, cmd, api.ListGaps, api.GapQuery{From: report.From, Until: report.Until})
	if len(gaps) > 0 {
		a.notef("Runs may be missing from this period (gaps: %d); see `groupshare report gaps`.", len(gaps))
	}
	return err
}

// periodFlags adds --from, --until and --group.
func (a *app) periodFlags(cmd *cobra.Command) func() (api.LedgerQuery, error) {
	cmd.Flags().String("from", "", "the `TIME` at which the period begins, such as 2027-01-01 or -7d (default the start of the month)")
	cmd.Flags().String("until", "", "the `TIME` at which it ends; a date means its start (default the end of today)")
	group := cmd.Flags().String("group", "", "only this group's jobs, and the use of its nodes")
	return func() (q api.LedgerQuery, err error) {
		q.Group = *group
		q.From, q.Until, err = a.sitePeriod(cmd, "from")
		if err == nil && !q.Until.IsZero() && !q.From.Before(q.Until) {
			err = usagef("--from must be before --until, and a date means its start: one day is --from DAY --until NEXT-DAY")
		}
		return q, err
	}
}

func (a *app) matrixCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "matrix", Short: "Show who lent how much to whom", Args: cobra.NoArgs}
	query, format := a.periodFlags(cmd), formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		q, err := query()
		if err != nil {
			return err
		}
		loans, err := call(a, cmd, api.ListLoans, q)
		if err != nil {
			return err
		}
		return statement.WriteLoans(a.stdout, *format, loans)
	}
	return cmd
}

func (a *app) runsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "runs", Short: "List the single runs of a period, with their bills", Args: cobra.NoArgs}
	query, format := a.periodFlags(cmd), formatFlag(cmd)
	user := cmd.Flags().String("user", "", "only this user's runs")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		q, err := query()
		if err != nil {
			return err
		}
		conn, err := a.connect()
		if err != nil {
			return err
		}
		return a.printRuns(*format, func(visit func(api.Entry) error) error {
			return api.EachEntry(cmd.Context(), conn, q, func(e api.Entry) error {
				if *user != "" && e.User != *user {
					return nil
				}
				return visit(e)
			})
		})
	}
	return cmd
}

func (a *app) printRuns(format table.Format, runs table.Rows[api.Entry]) error {
	type entry = api.Entry
	columns := []table.Column[entry]{
		table.Col("job", func(e entry) any { return e.Job }),
		table.Col("user", func(e entry) any { return e.User }),
		table.Col("group", func(e entry) any { return e.Group }),
		table.Col("tier", func(e entry) any { return e.Tier }),
		table.Col("node", func(e entry) any { return e.Node }),
		table.Col("owner", func(e entry) any { return e.Owner }),
		table.Col("start", func(e entry) any { return e.Start }),
		table.Col("end", func(e entry) any { return e.End }),
		table.Col("cpus", func(e entry) any { return e.CPUs }),
		table.Col("memory_mb", func(e entry) any { return e.MemoryMB }),
		table.Col("gpus", func(e entry) any { return e.GPUs }),
		table.Col("outcome", func(e entry) any { return e.Outcome }),
		table.Col("estimated", func(e entry) any { return e.Estimated }),
		table.Col("cpu_hours", func(e entry) any { return e.CPUHours }),
		table.Col("gpu_hours", func(e entry) any { return e.GPUHours }),
	}
	if format == table.Text {
		return table.Stream(a.stdout, format, runs, append(columns, table.Col("efficiency_%", func(e entry) any { return statement.Cell(e.EfficiencyPercent) }))...)
	}
	return table.Stream(a.stdout, format, runs, append(append(columns, statement.UseColumns(func(e entry) api.Used { return e.Used })...),
		table.Col("lost_cpu_hours", func(e entry) any { return e.LostCPUHours }),
		table.Col("lost_gpu_hours", func(e entry) any { return e.LostGPUHours }))...)
}

func (a *app) gapsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "gaps", Short: "List the spans in which records were lost or bad", Args: cobra.NoArgs,
		Long: "Runs that ended in such a span may be missing or estimated. Importing the host's job history makes up for most.",
	}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return printRows(a, cmd, *format, api.ListGaps, api.GapQuery{},
			table.Col("host", func(g api.Gap) any { return g.Host }),
			table.Col("from", func(g api.Gap) any { return g.From }),
			table.Col("until", func(g api.Gap) any { return g.Until }),
			table.Col("records", func(g api.Gap) any { return g.Records }),
			table.Col("reason", func(g api.Gap) any { return g.Reason }))
	}
	return cmd
}
