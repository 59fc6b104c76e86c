package cli

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"groupshare/accounting/statement"
	"groupshare/internal/api"
	"groupshare/internal/format/table"
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
)

func (a *app) pledgesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "pledges", Short: "Show what was pledged, available and delivered, by month", Args: cobra.NoArgs,
		Long: `The figures are means over each month, in the unit of the pledge. AVAILABLE is the capacity of the group's own healthy
nodes. DELIVERED is what its jobs held on any node, with those that still run. The period is widened to whole months.`,
		Example: "  groupshare report pledges --group juno --from 2026-04-01 --format csv",
	}
	query, format := a.periodFlags(cmd), formatFlag(cmd)
	cmd.Flag("from").Usage = "a `TIME` in the first month, such as 2027-01-01 (default 11 months before the last)"
	cmd.Flag("group").Usage = "only this group's pledges"
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		q, err := query()
		if err != nil {
			return err
		}
		rows, err := call(a, cmd, api.ListPledges, q)
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			a.notef("No pledge falls in this period. A group's pledges are set in the config.")
		}
		return statement.WritePledges(a.stdout, *format, rows)
	}
	return cmd
}

// monthFlag adds --month, which reads as empty if it is not given.
func monthFlag(cmd *cobra.Command) func() (string, error) {
	month := cmd.Flags().String("month", "", "the `MONTH`, as in 2027-01 (default the last whole one)")
	return func() (string, error) {
		if _, err := when.ParseMonth(*month); err != nil && cmd.Flags().Changed("month") {
			return "", usagef("--month: %w", err)
		}
		return *month, nil
	}
}

func (a *app) statementCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "statement GROUP", Short: "Print a group's monthly statement as an HTML page", Args: cobra.ExactArgs(1),
		Long:    "The page is the one that the group's owners get by mail. It needs no other file, and prints well.",
		Example: "  groupshare report statement juno --month 2027-01 > juno-2027-01.html",
	}
	month := monthFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		q := api.StatementQuery{Group: args[0]}
		if q.Month, err = month(); err != nil {
			return err
		}
		facts, err := call(a, cmd, api.GetStatement, q)
		if err != nil {
			return err
		}
		return statement.Page(&facts).Write(a.stdout)
	}
	return cmd
}

func (a *app) apelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "apel", Short: "Print a month's summary message for APEL", Args: cobra.NoArgs,
		Long: `The message covers the groups that have a vo in the config, and standard error says what it leaves out. Each run
counts whole in the month of its end, in UTC. A month with gaps, or with runs that have no score, is refused.`,
		Example: "  groupshare report apel --month 2026-09",
	}
	var q api.APELQuery
	month := monthFlag(cmd)
	cmd.Flags().BoolVar(&q.Force, "force", false, "print the message although scores or records are missing")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if q.Month, err = month(); err != nil {
			return err
		}
		message, err := call(a, cmd, api.GetAPEL, q)
		if api.StatusOf(err) == http.StatusConflict {
			return fmt.Errorf("%w\nMend that, or add --force to print it as it is", err)
		} else if err != nil {
			return err
		}
		for _, note := range message.Notes {
			a.notef("Note: %s.", table.Printable(note))
		}
		if message.Records == 0 {
			a.notef("No run of a group with a vo ended in %s.", message.Month)
		}
		_, err = io.WriteString(a.stdout, message.Text)
		return err
	}
	return cmd
}

func (a *app) scoresCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "scores", Short: "List the HEPscore23 of one core on each node", Args: cobra.NoArgs}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return printRows(a, cmd, *format, api.ListScores, api.None{},
			table.Col("node", func(n api.NodeScore) any { return n.Node }),
			table.Col("owner", func(n api.NodeScore) any { return n.Owner }),
			table.Col("cores", func(n api.NodeScore) any { return n.Cores }),
			table.Col("per_core", func(n api.NodeScore) any { return statement.Cell(n.PerCore) }))
	}
	return cmd
}

func (a *app) rescoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rescore --from TIME [NODE...]", Short: "Give scores to the runs of a past period",
		Long: `Each run that touches the period and has no score gets its node's present one, or that of --per-core. A NODE is a
name, a glob or a range, and the default is all. Bills stay as they are, and so do sealed days.`,
		Example: "  groupshare rescore --from 2026-04-01\n  groupshare rescore 'old[01-20]' --per-core 9.5 --from 2026-04-01 --until 2026-10-01 --replace",
	}
	var in api.RescoreRequest
	cmd.Flags().String("from", "", "the `TIME` at which the period begins, such as 2027-01-01 or -7d")
	cmd.Flags().String("until", "", "the `TIME` at which it ends; a date means its start (default the end of today)")
	cmd.Flags().Float64Var(&in.PerCore, "per-core", 0, "the `SCORE` of one core, in HEPscore23")
	cmd.Flags().BoolVar(&in.Replace, "replace", false, "also change the runs that have a score")
	cmd.Flags().StringVar(&in.Why, "why", "", "the reason, for the audit log")
	cmd.RunE = func(cmd *cobra.Command, nodes []string) (err error) {
		if !cmd.Flags().Changed("from") {
			return usagef("say with --from when the period begins")
		}
		if cmd.Flags().Changed("per-core") && pool.ScoreOf(in.PerCore) == 0 {
			return usagef("--per-core takes the score of one core, above 0 and at most %v", pool.HighestScore.PerCore())
		}
		in.Nodes = nodes
		if in.From, in.Until, err = a.sitePeriod(cmd, "from"); err != nil {
			return err
		}
		done, err := call(a, cmd, api.Rescore, in)
		if err != nil {
			return err
		}
		outcome, rest := statement.DescribeRescored(done)
		a.notef("%s", strings.TrimSpace(outcome+" "+rest))
		return nil
	}
	return cmd
}
