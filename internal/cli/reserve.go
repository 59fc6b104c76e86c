package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/format/table"
)

func (a *app) reserveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "reserve GROUP --from TIME --until TIME [--nodes N | --cores N]", Short: "Plan to have a group's nodes or cores free of guests for a time",
		Long: "Plan a return of lent nodes. Until it begins they take any guest whose limit ends in time, so they are\n" +
			"free on the minute and nothing is killed. If running guests may outlast it, the earliest safe time is shown.\n" +
			"A TIME is in the site's zone, as in \"2027-03-01 08:00\", or a span from now such as +3d; a date means its start.",
		Example: "  groupshare reserve bes --from '2027-03-01 08:00' --until 2027-03-15 --nodes 40\n" +
			"  groupshare reserve --list\n  groupshare reserve --cancel 7",
		Args: cobra.MaximumNArgs(1),
	}
	var request api.ReturnRequest
	flags := cmd.Flags()
	flags.String("from", "", "the `TIME` from which the nodes must be free of guests")
	flags.String("until", "", "the `TIME` from which they are lent again")
	flags.IntVar(&request.Count, "nodes", 0, "only `N` nodes beyond the guarantee, not all")
	flags.IntVar(&request.Cores, "cores", 0, "only `N` cores beyond the guarantee, not all")
	flags.StringVar(&request.Why, "why", "", "the reason, as `TEXT` for the audit log")
	list := flags.Bool("list", false, "list the planned returns, of GROUP or of all")
	cancel := flags.String("cancel", "", "cancel the return with this `ID`")
	format := formatFlag(cmd)
	cmd.MarkFlagsOneRequired("from", "list", "cancel")
	cmd.MarkFlagsRequiredTogether("from", "until")
	for _, planning := range []string{"from", "nodes", "cores"} {
		cmd.MarkFlagsMutuallyExclusive(planning, "list", "cancel")
	}
	cmd.MarkFlagsMutuallyExclusive("why", "list")
	cmd.MarkFlagsMutuallyExclusive("nodes", "cores")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if len(args) > 0 {
			request.Group = args[0]
		}
		var returns []api.PlannedReturn
		switch {
		case *list:
			returns, err = call(a, cmd, api.ListReturns, api.ReturnQuery{Group: request.Group})
		case flags.Changed("cancel"):
			return a.cancelReturn(cmd, *cancel, request.Group, request.Why)
		default:
			returns, err = a.planReturn(cmd, request)
		}
		if err != nil {
			return err
		}
		return a.printReturns(*format, returns)
	}
	return cmd
}

func (a *app) planReturn(cmd *cobra.Command, request api.ReturnRequest) (_ []api.PlannedReturn, err error) {
	if request.Group == "" {
		return nil, usagef("name the group")
	}
	for flag, n := range map[string]int{"nodes": request.Count, "cores": request.Cores} {
		if cmd.Flags().Changed(flag) && n < 1 {
			return nil, usagef("--%s must be 1 or more; leave it out for all", flag)
		}
	}
	if request.From, request.Until, err = a.sitePeriod(cmd, "from"); err != nil {
		return nil, err
	}
	planned, err := call(a, cmd, api.PlanReturn, request)
	return []api.PlannedReturn{planned}, err
}

func (a *app) cancelReturn(cmd *cobra.Command, id, group, why string) error {
	numbered, err := parseNumbered(id)
	if err != nil {
		return err
	}
	if group != "" {
		planned, err := call(a, cmd, api.ListReturns, api.ReturnQuery{Group: group})
		if err != nil {
			return err
		} else if !slices.ContainsFunc(planned, func(r api.PlannedReturn) bool { return r.ID == numbered.ID }) {
			return fmt.Errorf("%s has no planned return %d", group, numbered.ID)
		}
	}
	cancelled, err := call(a, cmd, api.CancelReturn, api.ReturnCancellation{ID: numbered.ID, Why: why})
	if err == nil {
		a.notef("Return %d of %s is cancelled.", cancelled.ID, cancelled.Group)
	}
	return err
}

func (a *app) printReturns(format table.Format, returns []api.PlannedReturn) error {
	err := table.Write(a.stdout, format, returns,
		table.Col("id", func(r api.PlannedReturn) any { return r.ID }),
		table.Col("group", func(r api.PlannedReturn) any { return r.Group }),
		table.Col("from", func(r api.PlannedReturn) any { return r.From.Local() }),
		table.Col("until", func(r api.PlannedReturn) any { return r.Until.Local() }),
		table.Col("safe_from", func(r api.PlannedReturn) any { return r.SafeFrom.Local() }),
		table.Col("nodes", func(r api.PlannedReturn) any { return hostlist.Compress(r.Nodes) }),
		table.Col("why", func(r api.PlannedReturn) any { return r.Why }),
		table.Col("cores", func(r api.PlannedReturn) any {
			if r.Cores == 0 {
				return nil
			}
			return r.Cores
		}))
	for _, r := range returns {
		if r.Warning != "" {
			a.notef("Return %d: %s", r.ID, r.Warning)
		}
	}
	return err
}
