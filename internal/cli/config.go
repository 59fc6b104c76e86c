package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"groupshare/conf"
	"groupshare/controller/members"
	"groupshare/internal/format/prose"
	"groupshare/internal/format/tomlfile"
)

func (a *app) configCommands() []*cobra.Command { return []*cobra.Command{a.checkConfigCommand()} }

func (a *app) checkConfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check-config FILE",
		Short: "Report every fault of a config file",
		Long: `Check a config file as serve does at its start and on SIGHUP. It needs no server and no pool.

Each fault is a line on standard error, as FILE:LINE:COLUMN: KEY: what is wrong,
and the exit status is then 1.`,
		Example: "  groupshare check-config /etc/groupshare/groupshare.toml && systemctl reload groupshare",
		Args:    cobra.ExactArgs(1),
	}
	resolve := cmd.Flags().Bool("members", false, "also look up the Unix groups on this machine, and list each group's members")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config, err := conf.LoadToServe(args[0])
		var faults tomlfile.Faults
		if errors.As(err, &faults) {
			a.notef("%v", faults)
			return fmt.Errorf("%s has %s", args[0], prose.Count(len(faults), "fault"))
		}
		if err != nil {
			return err
		}
		if *resolve {
			users, err := members.Resolve(cmd.Context(), config)
			if err != nil {
				return err
			}
			for _, group := range config.GroupNames() {
				a.printf("%s: %s", group, strings.Join(users[group], " "))
			}
		}
		a.printf("%s is valid: %s, %s, %s", args[0], prose.Count(len(config.Groups), "group"),
			prose.Count(len(config.Tiers), "tier"), prose.Count(len(config.Classes), "class"))
		return nil
	}
	return cmd
}
