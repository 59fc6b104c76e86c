package main

import (
	"io"

	"github.com/spf13/cobra"

	"groupshare/conf"
)

func (a *app) policyCommands() []*cobra.Command { return []*cobra.Command{a.condorConfigCommand()} }

func (a *app) condorConfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "condor-config --role manager|access|execute",
		Short: "Print the HTCondor config for one kind of host",
		Long: `Print the HTCondor config for the central manager, the access points or the execute nodes.
It needs no server and no pool, and the same config gives the same text.

Install it so that HTCondor reads it after the site's own policy, to which it adds. A host with
several roles takes the file of each. Generate it again after a change to the names of the tiers,
to site.enforce or to the htcondor section. Groups, members and limits need no new file.`,
		Example: "  groupshare condor-config --role execute > /etc/condor/config.d/99-groupshare-execute.conf",
		Args:    cobra.NoArgs,
	}
	file := configFlag(cmd)
	role := cmd.Flags().String("role", "", "the kind of host: manager, access or execute")
	_ = cmd.RegisterFlagCompletionFunc("role", cobra.FixedCompletions([]string{"manager", "access", "execute"}, cobra.ShellCompDirectiveNoFileComp))
	cmd.RunE = func(*cobra.Command, []string) error {
		if *role != "manager" && *role != "access" && *role != "execute" {
			return usagef("--role must be manager, access or execute")
		}
		config, err := conf.Load(*file)
		if err != nil {
			return err
		}
		text, err := config.CondorConfig(*role)
		if err != nil {
			return err
		}
		_, err = io.WriteString(a.stdout, text)
		return err
	}
	return cmd
}
