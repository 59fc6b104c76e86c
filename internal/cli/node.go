package cli

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/format/prose"
	"groupshare/internal/format/table"
	"groupshare/internal/format/when"
)

func (a *app) nodeCommand() *cobra.Command {
	return parent("node", "Take nodes out, bring them back, and see why they are out",
		a.cordonCommand(api.CordonOut, "Take nodes out: their jobs are evicted and run elsewhere",
			"  groupshare node out 'bws[001-004]' --why 'new disks'\n"+
				"  groupshare node out 'bws*' --from '2027-01-05 08:00' --until '2027-01-05 18:00' --why 'power work'"),
		a.cordonCommand(api.CordonDrain, "Drain nodes: their jobs finish, and no new one starts",
			"  groupshare node drain bws007 --deadline 12h --why 'kernel update'"),
		a.cordonCommand(api.CordonBar, "Keep some groups' new jobs off nodes",
			"  groupshare node bar bws007 --group juno --why '/junofs is not mounted'"),
		a.nodeInCommand(), a.confirmRemovalsCommand(),
		a.pauseCommand("pause", "Make every automatic removal wait; recoveries and drains' deadlines go on", true),
		a.pauseCommand("resume", "End a pause: the removals that wait go through, up to the limits", false),
		a.cordonsCommand(), a.nodeHistoryCommand(), a.removalLimitsCommand(), a.unknownNodesCommand(), a.downtimeCommand())
}

func (a *app) cordonCommand(action api.CordonAction, short, example string) *cobra.Command {
	order := api.CordonOrder{Action: action}
	var deadline time.Duration
	cmd := &cobra.Command{Use: string(action) + " NODE... --why TEXT", Short: short, Example: example, Args: cobra.MinimumNArgs(1)}
	flags := cmd.Flags()
	flags.StringVar(&order.Why, "why", "", "the reason, as `TEXT` for the history and the owners")
	flags.String("until", "", "bring the nodes back at this `TIME`, as in '2027-01-05 18:00' or +4h")
	if action == api.CordonBar {
		flags.StringSliceVar(&order.Barred, "group", nil, "the `GROUPS` to keep off")
	} else {
		flags.String("from", "", "plan it for this `TIME`; until then the nodes take only jobs that end before it")
	}
	if action == api.CordonDrain {
		flags.Var((*when.Duration)(&deadline), "deadline", "evict the jobs that still run this long after the drain began")
	}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, nodes []string) (err error) {
		switch {
		case strings.TrimSpace(order.Why) == "":
			return usagef("--why is needed: the reason goes into the nodes' history and to their owners")
		case action == api.CordonBar && len(order.Barred) == 0:
			return usagef("--group is needed")
		case flags.Changed("deadline") && (deadline < time.Second || deadline.Seconds() > math.MaxUint32):
			return usagef("--deadline must be between 1s and 100 years; `groupshare node out` evicts at once")
		}
		if order.From, order.Until, err = a.sitePeriod(cmd, "from"); err != nil {
			return err
		}
		order.Nodes, order.DeadlineSeconds = nodes, uint32(deadline/time.Second)
		outcomes, err := call(a, cmd, api.CordonNodes, order)
		if err != nil {
			return err
		}
		return a.printNodeOutcomes(*format, outcomes)
	}
	return cmd
}

func (a *app) nodeInCommand() *cobra.Command {
	var order api.ReleaseOrder
	cmd := &cobra.Command{
		Use: "in {NODE... | --order ID}", Short: "Bring nodes back",
		Long: "Lifts the admins' orders, and the cordons whose problem is gone, and forgives the nodes' failures.\n" +
			"It fails if a node stays cordoned: because a monitor still reports a problem, or because a glob or a range\n" +
			"swept over another admin's order that holds only some of its nodes.",
		Example: "  groupshare node in 'bws[001-004]' --why 'disks replaced'\n  groupshare node in --order 5d41402a --why 'the power work is off'",
	}
	cmd.Flags().StringVar(&order.Why, "why", "", "the reason, as `TEXT` for the history")
	cmd.Flags().BoolVar(&order.Force, "force", false, "also lift other admins' orders, and what a monitor still reports, until its next report")
	cmd.Flags().BoolVar(&order.Planned, "planned", false, "cancel all planned maintenance of the nodes, and nothing else")
	cmd.Flags().StringVar(&order.Order, "order", "", "lift or cancel only the order with this `ID`, which \"node cordons\" shows")
	cmd.MarkFlagsMutuallyExclusive("order", "force")
	cmd.MarkFlagsMutuallyExclusive("order", "planned")
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, nodes []string) error {
		if order.Nodes = nodes; len(nodes) == 0 && order.Order == "" {
			return usagef("name the nodes, or give --order")
		}
		outcomes, err := call(a, cmd, api.ReleaseNodes, order)
		if err != nil {
			return err
		}
		if err := a.printNodeOutcomes(*format, outcomes); err != nil {
			return err
		}
		return a.judgeRelease(order, outcomes)
	}
	return cmd
}

// judgeRelease says what a release left in place, and fails if that is not what was asked for.
func (a *app) judgeRelease(order api.ReleaseOrder, outcomes []api.NodeOutcome) error {
	nodesThat := func(test func(api.NodeOutcome) bool) string {
		var nodes []string
		for _, outcome := range outcomes {
			if test(outcome) {
				nodes = append(nodes, outcome.Node)
			}
		}
		return hostlist.Compress(nodes)
	}
	if spared := nodesThat(func(o api.NodeOutcome) bool { return o.Spared }); spared != "" {
		return fmt.Errorf("another admin's order stays on %s; name those nodes one by one, or give --force", spared)
	}
	if order.Planned || order.Order != "" {
		if nodesThat(func(o api.NodeOutcome) bool { return o.Changed }) == "" {
			a.notef("There was nothing to cancel.")
		}
		return nil
	}
	if planned := nodesThat(func(o api.NodeOutcome) bool { return o.Status == "planned" }); planned != "" {
		a.notef("Maintenance is still planned for %s; --planned cancels it.", planned)
	}
	if kept := nodesThat(func(o api.NodeOutcome) bool { return o.Status != "in" && o.Status != "planned" }); kept != "" {
		return fmt.Errorf("a problem is still reported for %s; --force overrides that", kept)
	}
	return nil
}

func (a *app) confirmRemovalsCommand() *cobra.Command {
	var order api.Confirmation
	cmd := &cobra.Command{
		Use: "confirm {NODE... | --all}", Short: "Let removals that wait for a limit or a pause go through",
		Long: "A confirmed removal counts against no limit, so confirming a node that is out already makes room for another.\n" +
			"The node still returns by itself when its problem is gone.",
	}
	cmd.Flags().BoolVar(&order.All, "all", false, "confirm every removal that waits; at a terminal, name them first and ask")
	cmd.Flags().StringVar(&order.Why, "why", "", "the reason, as `TEXT` for the history")
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, nodes []string) error {
		if order.Nodes = nodes; order.All == (len(nodes) > 0) {
			return usagef("name the nodes, or give --all")
		}
		if in, ok := a.stdin.(*os.File); order.All && ok && isTerminal(in) && isTerminal(a.stderr) {
			if err := a.askToConfirm(cmd, &order); err != nil {
				return err
			}
		}
		outcomes, err := call(a, cmd, api.ConfirmRemovals, order)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(outcomes, func(o api.NodeOutcome) bool { return o.Changed }) {
			a.notef("There was nothing to confirm.")
		}
		return a.printNodeOutcomes(*format, outcomes)
	}
	return cmd
}

// askToConfirm narrows an order for all to the nodes that it shows, since more may begin to wait at any moment.
func (a *app) askToConfirm(cmd *cobra.Command, order *api.Confirmation) error {
	state, err := call(a, cmd, api.GetRecovery, api.None{})
	if err != nil {
		return err
	}
	if len(state.Waiting) == 0 {
		return errors.New("no removal waits")
	}
	a.notef("Remove %s (%s)? [y/N]", prose.Count(len(state.Waiting), "node"), hostlist.Compress(state.Waiting))
	answer, _ := bufio.NewReader(a.stdin).ReadString('\n') // no answer is a no
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
		return errors.New("nothing was confirmed")
	}
	order.Nodes, order.All = state.Waiting, false
	return nil
}

func (a *app) pauseCommand(use, short string, paused bool) *cobra.Command {
	order := api.PauseOrder{Paused: paused}
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
	cmd.Flags().StringVar(&order.Why, "why", "", "the reason, as `TEXT` for the audit log")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		state, err := call(a, cmd, api.PauseRecovery, order)
		if err == nil {
			a.notef("Automatic removals are %sd: %d in force, %d waiting.", use, state.Pool.Removed, state.Pool.Waiting)
			if paused && state.Pause.Why != order.Why {
				a.notef("The pause is by %s, since %s. %s", state.Pause.By, state.Pause.Since.Local().Format(time.DateTime), state.Pause.Why)
			}
		}
		return err
	}
	return cmd
}

func (a *app) printNodeOutcomes(format table.Format, outcomes []api.NodeOutcome) error {
	return table.Write(a.stdout, format, outcomes,
		table.Col("node", func(o api.NodeOutcome) any { return o.Node }),
		table.Col("status", func(o api.NodeOutcome) any { return o.Status }),
		table.Col("why", func(o api.NodeOutcome) any { return o.Why }),
		table.Col("jobs", func(o api.NodeOutcome) any {
			if o.Emptying == nil {
				return nil
			}
			return o.Emptying.Summary
		}))
}
