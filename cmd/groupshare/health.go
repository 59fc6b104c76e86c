package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"groupshare/internal/api"
	"groupshare/internal/hostlist"
	"groupshare/internal/table"
	"groupshare/internal/when"
	"groupshare/recovery"
)

func (a *app) healthCommands() []*cobra.Command {
	node := parent("node", "Take nodes out, bring them back, and see why they are out",
		a.cordonCommand(recovery.Out, "Take nodes out: their jobs are evicted and run elsewhere",
			"  groupshare node out 'bws[001-004]' --why 'new disks'\n"+
				"  groupshare node out 'bws*' --from '2027-01-05 08:00' --until '2027-01-05 18:00' --why 'power work'"),
		a.cordonCommand(recovery.Drain, "Drain nodes: their jobs finish, and no new one starts",
			"  groupshare node drain bws007 --deadline 12h --why 'kernel update'"),
		a.cordonCommand(recovery.Bar, "Keep some groups' new jobs off nodes",
			"  groupshare node bar bws007 --group juno --why '/junofs is not mounted'"),
		a.nodeInCommand(), a.confirmRemovalsCommand(),
		a.pauseCommand("pause", "Make every automatic removal wait; recoveries and drains' deadlines go on", true),
		a.pauseCommand("resume", "End a pause: the removals that wait go through, up to the limits", false),
		a.cordonsCommand(), a.nodeHistoryCommand(), a.removalLimitsCommand(), a.unknownNodesCommand(), a.downtimeCommand())
	return []*cobra.Command{node, a.hookCommand()}
}

func (a *app) cordonCommand(action recovery.Action, short, example string) *cobra.Command {
	order := api.CordonOrder{Action: action}
	var deadline time.Duration
	cmd := &cobra.Command{Use: string(action) + " NODE... --why TEXT", Short: short, Example: example, Args: cobra.MinimumNArgs(1)}
	flags := cmd.Flags()
	flags.StringVar(&order.Why, "why", "", "the reason, as `TEXT` for the history and the owners")
	flags.String("until", "", "bring the nodes back at this `TIME`, as in '2027-01-05 18:00' or +4h")
	if action == recovery.Bar {
		flags.StringSliceVar(&order.Barred, "group", nil, "the `GROUPS` to keep off")
	} else {
		flags.String("from", "", "plan it for this `TIME`; until then the nodes take only jobs that end before it")
	}
	if action == recovery.Drain {
		flags.Var((*when.Duration)(&deadline), "deadline", "evict the jobs that still run this long after the drain began")
	}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, nodes []string) (err error) {
		switch {
		case strings.TrimSpace(order.Why) == "":
			return usagef("--why is needed: the reason goes into the nodes' history and to their owners")
		case action == recovery.Bar && len(order.Barred) == 0:
			return usagef("--group is needed")
		case flags.Changed("deadline") && (deadline < time.Second || deadline.Seconds() > math.MaxUint32):
			return usagef("--deadline must be between 1s and 100 years; `groupshare node out` evicts at once")
		}
		if order.From, err = a.siteTime(cmd, "from"); err != nil {
			return err
		}
		if order.Until, err = a.siteTime(cmd, "until"); err != nil {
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
		Use: "in NODE...", Short: "Bring nodes back", Args: cobra.MinimumNArgs(1),
		Long: "Lifts the admins' own cordons, and those whose problem is gone, and forgives the nodes' failures.\n" +
			"It fails if a node stays cordoned because a monitor still reports a problem.",
		Example: "  groupshare node in 'bws[001-004]' --why 'disks replaced'",
	}
	cmd.Flags().StringVar(&order.Why, "why", "", "the reason, as `TEXT` for the history")
	cmd.Flags().BoolVar(&order.Force, "force", false, "also lift what a monitor still reports; its next report cordons the node again")
	cmd.Flags().BoolVar(&order.Planned, "planned", false, "cancel planned maintenance, and nothing else")
	cmd.MarkFlagsMutuallyExclusive("force", "planned")
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, nodes []string) error {
		order.Nodes = nodes
		outcomes, err := call(a, cmd, api.ReleaseNodes, order)
		if err != nil {
			return err
		}
		if err := a.printNodeOutcomes(*format, outcomes); err != nil || order.Planned {
			return err
		}
		if planned := nodesWithStatus(outcomes, "planned"); planned != "" {
			a.notef("Maintenance is still planned for %s; --planned cancels it.", planned)
		}
		if kept := nodesWithStatus(outcomes, "out", "draining", "barred"); kept != "" {
			return fmt.Errorf("a problem is still reported for %s; --force overrides that", kept)
		}
		return nil
	}
	return cmd
}

func nodesWithStatus(outcomes []api.NodeOutcome, statuses ...string) string {
	var nodes []string
	for _, outcome := range outcomes {
		if slices.Contains(statuses, outcome.Status) {
			nodes = append(nodes, outcome.Node)
		}
	}
	return hostlist.Compress(nodes)
}

func (a *app) confirmRemovalsCommand() *cobra.Command {
	var order api.Confirmation
	cmd := &cobra.Command{
		Use: "confirm {NODE... | --all}", Short: "Let removals that wait for a limit or a pause go through",
		Long: "A confirmed removal counts against no limit, so confirming a node that is out already makes room for another.\n" +
			"The node still returns by itself when its problem is gone.",
	}
	cmd.Flags().BoolVar(&order.All, "all", false, "confirm every removal that waits")
	cmd.Flags().StringVar(&order.Why, "why", "", "the reason, as `TEXT` for the history")
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, nodes []string) error {
		if order.Nodes = nodes; order.All == (len(nodes) > 0) {
			return usagef("name the nodes, or give --all")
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

func (a *app) pauseCommand(use, short string, paused bool) *cobra.Command {
	order := api.PauseOrder{Paused: paused}
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
	cmd.Flags().StringVar(&order.Why, "why", "", "the reason, as `TEXT` for the audit log")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		state, err := call(a, cmd, api.PauseRecovery, order)
		if err == nil {
			a.notef("Automatic removals are %sd: %d in force, %d waiting.", use, state.Pool.Removed, state.Pool.Waiting)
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
