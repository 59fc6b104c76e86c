package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/recovery/hook"
)

func (a *app) hookCommand() *cobra.Command {
	cmd := parent("hook", "Pass a monitor's finding on to the server; needs a monitor token",
		a.checkHookCommand("nagios", "Nagios"),
		a.checkHookCommand("icinga", "Icinga 2"),
		a.deliverCommand(),
		parent("nhc", "The calls of LBNL Node Health Check; see packaging/monitors/nhc.sysconfig",
			a.nhcCommand("offline HOST [MESSAGE...]", "Report a failed check", true),
			a.nhcCommand("online HOST", "Report a clean run; a server that does not answer is no failure", false)))
	cmd.PersistentPreRun = func(*cobra.Command, []string) { a.unattended = true }
	return cmd
}

func (a *app) checkHookCommand(kind, product string) *cobra.Command {
	var check hook.CheckResult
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
		spool, spoolErr := a.hookSpool()
		if matters {
			err = a.sendMessage(cmd.Context(), spool, spoolErr, hook.Message{Kind: kind, Sender: *sender, Finding: finding}, *timeout)
		}
		// Any call takes up what an earlier one left, as after a reboot.
		if spoolErr == nil && len(spool.Waiting()) > 0 {
			return errors.Join(err, a.deliverLater())
		}
		return err
	}
	return cmd
}

func (a *app) hookSpool() (hook.Spool, error) {
	settings, err := a.clientSettings(envOr("GROUPSHARE_CONFIG", defaultConfig))
	if err != nil {
		return hook.Spool{}, err
	}
	return hook.OpenSpool(settings)
}

// sendMessage keeps a message first, since the monitor may be stopped while it is on its way. It is sent even if it cannot be kept.
func (a *app) sendMessage(ctx context.Context, spool hook.Spool, keepErr error, message hook.Message, timeout time.Duration) error {
	conn, err := a.connect()
	if err != nil {
		return err
	}
	var file string
	if keepErr == nil {
		file, keepErr = spool.Keep(message)
	}
	receipt, err := message.Send(ctx, conn, file, timeout)
	a.noteUnknown(receipt, message.Finding)
	switch {
	case err != nil && keepErr != nil:
		return fmt.Errorf("%w; nor can it be kept for later: %w", err, keepErr)
	case errors.Is(err, hook.ErrGaveUp):
		return fmt.Errorf("%w; it is kept in %s, and delivered when the server answers", err, file)
	}
	return err
}

// deliverLater starts `hook deliver` in a session of its own, which the monitor neither waits for nor kills.
func (a *app) deliverLater() error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	c := a.connection
	deliver := exec.Command(program, "hook", "deliver", "--server="+c.url, "--token-file="+c.tokenFile, "--ca-file="+c.caFile, "--client-config="+c.clientConfig)
	deliver.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return deliver.Start()
}

func (a *app) deliverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "deliver", Short: "Send the findings of Nagios and Icinga that missed the server", Args: cobra.NoArgs,
		Long: "Send the findings of Nagios and Icinga that missed the server. Their hooks start this by themselves.\n" +
			"Run it as the monitor's user, with the same server and token file as the hooks.",
	}
	timeout := hookTimeoutFlag(cmd, 7*when.Day)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		spool, err := a.hookSpool()
		if err != nil {
			return err
		}
		conn, err := a.connect()
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), *timeout)
		defer cancel()
		return spool.Deliver(ctx, conn)
	}
	return cmd
}

func (a *app) nhcCommand(use, short string, failed bool) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.MinimumNArgs(1)}
	// NHC's watchdog counts a slow call as a failure of the node.
	timeout := hookTimeoutFlag(cmd, 3*time.Second)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		finding := hook.NHCFinding(args[0], failed, strings.Join(args[1:], " "), a.now())
		conn, err := a.connect()
		if err != nil {
			return err
		}
		receipt, err := finding.Send(cmd.Context(), conn, api.NHCHook, "", *timeout)
		a.noteUnknown(receipt, finding)
		if !failed && errors.Is(err, hook.ErrGaveUp) {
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

func (a *app) noteUnknown(receipt api.HookReceipt, finding hook.Finding) {
	if receipt.Unknown > 0 {
		a.notef("groupshare: no group has a node %q in the pool; `groupshare node unknown` lists it", finding.Node)
	}
}
