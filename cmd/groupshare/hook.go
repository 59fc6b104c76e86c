package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"groupshare/internal/api"
	"groupshare/internal/health"
	"groupshare/internal/when"
)

func (a *app) hookCommand() *cobra.Command {
	return parent("hook", "Pass a monitor's finding on to the server; needs a monitor token",
		a.checkHookCommand("nagios", "Nagios", api.NagiosHook),
		a.checkHookCommand("icinga", "Icinga 2", api.IcingaHook),
		parent("nhc", "The calls of LBNL Node Health Check; see packaging/monitors/nhc.sysconfig",
			a.nhcCommand("offline HOST [MESSAGE...]", "Report a failed check", true),
			a.nhcCommand("online HOST", "Report a clean run; a server that does not answer is no failure", false)))
}

func (a *app) checkHookCommand(kind, product string, hook api.Hook) *cobra.Command {
	var check health.CheckResult
	cmd := &cobra.Command{
		Use: kind + " --host NAME --state STATE", Args: cobra.NoArgs,
		Short: "The event handler, or notification command, for " + product + "; see packaging/monitors",
	}
	flags := cmd.Flags()
	flags.StringVar(&check.Host, "host", "", "the node's `NAME`")
	flags.StringVar(&check.Service, "service", "", "the service's `NAME`; leave it out for the host's own check")
	flags.StringVar(&check.State, "state", "", "the `STATE`: UP, DOWN, UNREACHABLE, OK, WARNING, CRITICAL or UNKNOWN")
	flags.StringVar(&check.StateType, "state-type", "HARD", "the state's `TYPE`; a SOFT problem is not passed on")
	flags.StringVar(&check.Notification, "notification-type", "", "a notification's `TYPE`; only PROBLEM and RECOVERY are passed on")
	flags.StringVar(&check.Output, "output", "", "the check's `TEXT`")
	sender := flags.String("sender", "", "a `NAME` for this monitor, if the site has several of its kind")
	// Nagios kills a handler after 30 s.
	timeout := hookTimeoutFlag(cmd, 20*time.Second)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		finding, matters, err := check.Finding(a.now())
		if err != nil {
			return usageError{err}
		}
		if !matters {
			return nil
		}
		return a.sendFinding(cmd.Context(), hook, *sender, finding, *timeout)
	}
	return cmd
}

func (a *app) nhcCommand(use, short string, failed bool) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.MinimumNArgs(1)}
	// NHC's watchdog counts a slow call as a failure of the node.
	timeout := hookTimeoutFlag(cmd, 3*time.Second)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		finding := health.NHCFinding(args[0], failed, strings.Join(args[1:], " "), a.now())
		err := a.sendFinding(cmd.Context(), api.NHCHook, "", finding, *timeout)
		if !failed && errors.Is(err, health.ErrGaveUp) {
			a.notef("groupshare: %v", err)
			return nil
		}
		return err
	}
	return cmd
}

func hookTimeoutFlag(cmd *cobra.Command, timeout time.Duration) *time.Duration {
	cmd.Flags().Var((*when.Duration)(&timeout), "timeout", "how long to keep trying")
	return &timeout
}

func (a *app) sendFinding(ctx context.Context, hook api.Hook, sender string, finding health.Finding, timeout time.Duration) error {
	conn, err := a.connect()
	if err != nil {
		return err
	}
	receipt, err := finding.Send(ctx, conn, hook, sender, timeout)
	if receipt.Unknown > 0 {
		a.notef("groupshare: no group has a node %q in the pool; `groupshare node unknown` lists it", finding.Node)
	}
	return err
}
