package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"groupshare/conf"
	"groupshare/controller/members"
	"groupshare/internal/api"
	"groupshare/internal/format/prose"
	"groupshare/internal/format/table"
	"groupshare/internal/format/tomlfile"
)

func (a *app) checkConfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check-config FILE",
		Short: "Report every fault of a config file",
		Long: `Check a config file as serve does at its start and on SIGHUP. The files that end in .toml in the folder
conf.d beside it are part of the config. The check needs no server and no pool.

Each fault is a line on standard error, as FILE:LINE:COLUMN: KEY: what is wrong,
and the exit status is then 1.

With --live it also asks the running server what a reload would change, and changes nothing itself.`,
		Example: "  groupshare check-config /etc/groupshare/groupshare.toml && systemctl reload groupshare",
		Args:    cobra.ExactArgs(1),
	}
	resolve := cmd.Flags().Bool("members", false, "also look up the Unix groups on this machine, and list each group's members")
	live := cmd.Flags().Bool("live", false, "also show what a reload would change in the running pool")
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*live && cmd.Flags().Changed("format") {
			return usagef("--format is for the changes that --live shows")
		}
		_, skipped, _ := conf.Parts(args[0]) // loading tells of the error
		for _, file := range skipped {
			a.notef("warning: %s is not read, since its name does not end in .toml", file)
		}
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
		valid := fmt.Sprintf("%s is valid: %s, %s, %s", args[0], prose.Count(len(config.Groups), "group"),
			prose.Count(len(config.Tiers), "tier"), prose.Count(len(config.Classes), "class"))
		if !*live {
			a.printf("%s", valid)
			return nil
		}
		a.notef("%s", valid)
		return a.previewConfig(cmd.Context(), args[0], config, *format)
	}
	return cmd
}

func (a *app) previewConfig(ctx context.Context, path string, config *conf.Config, format table.Format) error {
	conn, err := a.connectFor(path)
	if err != nil {
		return err
	}
	changes, err := api.PreviewConfig.Call(ctx, conn, api.ConfigText{Text: string(config.Text())})
	if err != nil {
		return err
	}
	if len(changes) == 0 && format == table.Text {
		a.notef("A reload would change nothing.")
		return nil
	}
	return table.Write(a.stdout, format, changes,
		table.Col("kind", func(c api.ConfigChange) any { return c.Kind }),
		table.Col("name", func(c api.ConfigChange) any { return c.Name }),
		table.Col("change", func(c api.ConfigChange) any { return c.Change }))
}

func (a *app) condorConfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "condor-config --role manager|access|execute",
		Short: "Print the HTCondor config for one kind of host",
		Long: `Print the HTCondor config for the central manager, the access points or the execute nodes.
It needs no server and no pool, and the same config gives the same text.

Install it so that HTCondor reads it after the site's own policy, to which it adds. A host with
several roles takes the file of each. Then run condor_reconfig; the first time, an access point also
needs condor_restart -fast -daemon schedd, which its running jobs survive.

Generate it again after a change to the names of the tiers,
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
