package cli

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/format/table"
	"groupshare/internal/format/when"
)

func (a *app) policyCommands() []*cobra.Command {
	return []*cobra.Command{a.condorConfigCommand(), a.extendCommand()}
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

func (a *app) extendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "extend JOB --by SPAN|--to SPAN --why TEXT",
		Short: "Give a running job a longer limit",
		Long: `Give a running job a longer limit. Only an admin can, and the audit log records it.

The limit holds for the present run: if the job starts again, it has the one it was submitted with.
The times promised to the node's owner follow. JOB is a number such as 12.0, or a GlobalJobId.`,
		Example: `  groupshare extend 4711.0 --by 6h --why "writing its output"`,
		Args:    cobra.ExactArgs(1),
	}
	var by, to time.Duration
	var in api.Extend
	cmd.Flags().Var((*when.Duration)(&by), "by", "add this to the limit, as 6h or 2d")
	cmd.Flags().Var((*when.Duration)(&to), "to", "make this the limit, counted from the start of the run")
	cmd.Flags().StringVar(&in.Schedd, "schedd", "", "the job's schedd, if several run a job of that number")
	cmd.Flags().StringVar(&in.Why, "why", "", "the reason, for the audit log")
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.Job, in.BySeconds, in.ToSeconds = args[0], int64(by/time.Second), int64(to/time.Second)
		if (in.BySeconds == 0) == (in.ToSeconds == 0) {
			return usagef("give either --by or --to, with a span of a second or more")
		}
		if in.Why == "" {
			return usagef("give the reason with --why")
		}
		extended, err := call(a, cmd, api.ExtendJob, in)
		if err != nil {
			return err
		}
		for _, warning := range extended.Warnings {
			a.notef("warning: %s", table.Printable(warning))
		}
		return table.Write(a.stdout, *format, []api.Extension{extended},
			table.Col("job", func(e api.Extension) any { return e.Job }),
			table.Col("node", func(e api.Extension) any { return e.Node }),
			table.Col("limit", func(e api.Extension) any { return when.FormatDuration(time.Duration(e.LimitSeconds) * time.Second) }),
			table.Col("ends_by", func(e api.Extension) any { return e.EndsBy }))
	}
	return cmd
}
