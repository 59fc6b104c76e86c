package cli

import (
	"time"

	"github.com/spf13/cobra"

	"groupshare/controller/awards"
	"groupshare/internal/api"
	"groupshare/internal/format/table"
)

func (a *app) awardsCommand() *cobra.Command {
	var query api.AwardQuery
	cmd := &cobra.Command{
		Use:   "awards [GROUP]",
		Short: "Show each award, how much of it is used, and when it runs out",
		Long: `Show the awards that "allocate --apply" has recorded. Borrowing uses an award up; a group's work on its own
nodes does not. The present rate is that of the last seven days. An award with no date under RUNS_OUT lasts.`,
		Args: cobra.MaximumNArgs(1),
	}
	cmd.Flags().BoolVar(&query.Ended, "ended", false, "include the awards whose period is over")
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			query.Group = args[0]
		}
		list, zone, err := a.fetchAwards(cmd, query)
		if err != nil {
			return err
		}
		day := func(t time.Time) any {
			if t.IsZero() {
				return nil
			}
			return t.In(zone).Format(time.DateOnly)
		}
		type row = api.AwardProgress
		return table.Write(a.stdout, *format, list,
			table.Col("group", func(r row) any { return r.Group }),
			table.Col("from", func(r row) any { return day(r.From) }),
			table.Col("until", func(r row) any { return day(r.Until) }),
			table.Col("state", func(r row) any { return r.State }),
			table.Col("core_years", func(r row) any { return r.CoreYears }),
			table.Col("used_core_years", func(r row) any { return r.Used }),
			table.Col("used_percent", func(r row) any { return r.UsedPercent }),
			table.Col("rate_cores", func(r row) any { return r.Rate }),
			table.Col("runs_out", func(r row) any { return day(r.RunsOut) }))
	}
	cmd.AddCommand(a.withdrawAwardCommand())
	return cmd
}

// fetchAwards also returns the site's time zone, in which their days begin.
func (a *app) fetchAwards(cmd *cobra.Command, query api.AwardQuery) ([]api.AwardProgress, *time.Location, error) {
	list, err := call(a, cmd, api.ListAwards, query)
	if err != nil {
		return nil, nil, err
	}
	zone, err := a.siteZone(cmd)
	return list, zone, err
}

// noteAwards says how the awards of a group, or of all, stand.
func (a *app) noteAwards(cmd *cobra.Command, group string) error {
	list, zone, err := a.fetchAwards(cmd, api.AwardQuery{Group: group})
	if err != nil {
		return err
	}
	for _, award := range list {
		a.notef("%s", awards.Describe(award, zone))
	}
	return nil
}

func (a *app) withdrawAwardCommand() *cobra.Command {
	var in api.AwardWithdrawal
	cmd := &cobra.Command{
		Use:   "withdraw GROUP",
		Short: "Withdraw a group's award (admin)",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			in.Group = args[0]
			old, err := call(a, cmd, api.WithdrawAward, in)
			if err == nil {
				a.notef("Withdrew %v core-years from %s.", old.CoreYears, old.Group)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&in.On, "on", "today", "pick the award whose period holds this `DATE`")
	cmd.Flags().StringVar(&in.Why, "why", "", "the reason, as `TEXT` for the audit log")
	return cmd
}

func (a *app) weightsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "weights",
		Short: "Show each group's borrowing weight and its parts",
		Long: `When several groups want the shared nodes at once, the borrowed cores divide by weight. A weight is the sum of
a floor, the cores that the rest of the group's award pays for, and the cores that it has lately lent, net.`,
		Args: cobra.NoArgs,
	}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		weights, err := call(a, cmd, api.ListWeights, api.None{})
		if err != nil {
			return err
		}
		if len(weights) == 0 {
			a.notef("There are no weights: the config has borrowing.enabled = false, or no groups.")
		}
		type row = api.GroupWeight
		return table.Write(a.stdout, *format, weights,
			table.Col("group", func(r row) any { return r.Group }),
			table.Col("total", func(r row) any { return r.Total }),
			table.Col("floor", func(r row) any { return r.Floor }),
			table.Col("award", func(r row) any { return r.Award }),
			table.Col("lending", func(r row) any { return r.Lending }),
			table.Col("share_percent", func(r row) any { return r.SharePercent }),
			table.Col("net_lent_hours", func(r row) any { return r.NetLentHours }))
	}
	return cmd
}
