package cli

import (
	"time"

	"github.com/spf13/cobra"

	"groupshare/internal/api"
	"groupshare/internal/format/table"
	"groupshare/internal/format/when"
)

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
