package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"groupshare/internal/format/table"
	"groupshare/internal/format/when"
	"groupshare/internal/htcondor"
	"groupshare/toolkit"
)

func (a *app) jobCommands() []*cobra.Command {
	return []*cobra.Command{
		a.submitCommand(), a.queueCommand(), a.whyCommand(), a.editCommand(),
		a.actionCommand("rm", "Remove jobs", (*toolkit.Client).Remove),
		a.actionCommand("release", "Let held jobs run again", (*toolkit.Client).Release),
		a.jobLimitsCommand(),
	}
}

// jobClient returns the client for the schedd that cmd's flag names, if it has one.
func (a *app) jobClient(cmd *cobra.Command) *toolkit.Client {
	schedd, _ := cmd.Flags().GetString("schedd")
	return toolkit.New(toolkit.Options{AgentDir: a.agentDir(), Schedd: schedd, Warnings: a.stderr, Now: a.now})
}

func scheddFlag(cmd *cobra.Command) {
	cmd.Flags().String("schedd", "", "use the queue of this `NAME`, not this machine's")
}

// megabytes is the value of a flag that takes a size.
type megabytes int

func (m *megabytes) Set(text string) error {
	mb, err := htcondor.ParseMegabytes(text)
	*m = megabytes(mb)
	return err
}

func (m *megabytes) String() string { return fmt.Sprint(int(*m)) }
func (*megabytes) Type() string     { return "SIZE" }

func jobIDArgs(_ *cobra.Command, args []string) error {
	for _, arg := range args {
		if _, err := htcondor.ParseJobID(arg); err != nil {
			return err
		}
	}
	return nil
}

// targetArgs lets a command take job IDs or --all.
func (a *app) targetArgs(cmd *cobra.Command) *toolkit.Targets {
	var t toolkit.Targets
	cmd.Flags().BoolVarP(&t.All, "all", "a", false, "all of your own jobs")
	cmd.ValidArgsFunction = a.completeJobs
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if t.IDs = args; t.All == (len(args) > 0) {
			return usagef("give either job IDs or --all")
		}
		return jobIDArgs(cmd, args)
	}
	scheddFlag(cmd)
	return &t
}

func (a *app) queueCommand() *cobra.Command {
	var filter toolkit.Filter
	var everyone bool
	cmd := &cobra.Command{
		Use:   "q [JOB...]",
		Short: "List jobs",
		Long: `List your jobs, or those that you name: 12.0 is one job, and 12 its whole cluster.

While jobs wait and the controller answers, STARTS_BY is the latest time at which each has cores on its group's
own nodes, going by the limits of the jobs that run there. It may well start sooner, there or as a guest.`,
		Args: jobIDArgs, ValidArgsFunction: a.completeJobs,
	}
	flags := cmd.Flags()
	flags.BoolVarP(&everyone, "all", "a", false, "everyone's jobs")
	flags.StringVarP(&filter.User, "user", "u", "", "the jobs of this `USER`")
	flags.StringVarP(&filter.Group, "group", "g", "", "everyone's jobs of this `GROUP`")
	flags.StringVar((*string)(&filter.State), "state", "", "only jobs in this `STATE`, such as idle, running or held")
	scheddFlag(cmd)
	a.completeJobFlags(cmd)
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client := a.jobClient(cmd)
		if filter.IDs = args; !everyone && len(args) == 0 && filter.Group == "" {
			filter.User = cmp.Or(filter.User, client.User())
		}
		jobs, err := client.Jobs(cmd.Context(), filter)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(jobs, func(j toolkit.Job) bool { return j.WaitsInGroup() }) {
			// The listing must work as ever while the controller is down. It is for `why` to say what is left out.
			if conn, err := a.connect(); err == nil {
				_ = client.AddStarts(cmd.Context(), conn, jobs, len(args) > 0)
			}
		}
		return table.Write(a.stdout, *format, jobs, jobColumns(*format, jobs)...)
	}
	return cmd
}

func jobColumns(format table.Format, jobs []toolkit.Job) []table.Column[toolkit.Job] {
	type job = toolkit.Job
	columns := []table.Column[job]{
		table.Col("id", func(j job) any { return j.ID }),
		table.Col("user", func(j job) any { return j.User }),
		table.Col("group", func(j job) any { return j.Group }),
		table.Col("tier", func(j job) any { return j.Tier }),
		table.Col("state", func(j job) any { return string(j.State) }),
		table.Col("cpus", func(j job) any { return j.CPUs }),
		table.Col("memory_mb", func(j job) any { return j.MemoryMB }),
		table.Col("gpus", func(j job) any { return j.GPUs }),
		table.Col("node", func(j job) any { return j.Node }),
	}
	if format == table.Text {
		columns = append(columns,
			table.Col("run", func(j job) any { return when.Roughly(time.Duration(j.RunSeconds) * time.Second) }),
			table.Col("limit", func(j job) any { return jobLimitCell(j.LimitSeconds) }))
		if slices.ContainsFunc(jobs, func(j job) bool { return j.Preemptible }) {
			columns = append(columns, table.Col("preemptible", func(j job) any { return map[bool]string{true: "yes"}[j.Preemptible] }))
		}
		if slices.ContainsFunc(jobs, func(j job) bool { return j.Start != toolkit.Start{} }) {
			columns = append(columns, table.Col("starts_by", startCell))
		}
		return append(columns,
			table.Col("command", func(j job) any { return strings.TrimSpace(filepath.Base(j.Command) + " " + j.Arguments) }))
	}
	return append(columns,
		table.Col("run_seconds", func(j job) any { return j.RunSeconds }),
		table.Col("limit_seconds", func(j job) any { return j.LimitSeconds }),
		table.Col("submitted", func(j job) any { return j.Submitted }),
		table.Col("command", func(j job) any { return j.Command }),
		table.Col("arguments", func(j job) any { return j.Arguments }),
		table.Col("hold_reason", func(j job) any { return j.HoldReason }),
		table.Col("undeclared", func(j job) any { return j.Undeclared }),
		table.Col("preemptible", func(j job) any { return j.Preemptible }),
		table.Col("starts_by", startCell))
}

func startCell(j toolkit.Job) any {
	if j.Unbounded {
		return "unbounded"
	}
	return j.By
}

func jobLimitCell(seconds int64) string {
	if seconds == 0 {
		return "none"
	}
	return when.FormatDuration(time.Duration(seconds) * time.Second)
}

func (a *app) actionCommand(name, short string, act func(*toolkit.Client, context.Context, toolkit.Targets) (string, error)) *cobra.Command {
	cmd := &cobra.Command{Use: name + " JOB... | --all", Short: short}
	targets := a.targetArgs(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		done, err := act(a.jobClient(cmd), cmd.Context(), *targets)
		if done = strings.TrimSpace(done); done != "" {
			a.printf("%s", done)
		}
		return err
	}
	return cmd
}

func (a *app) editCommand() *cobra.Command {
	var change toolkit.Change
	cmd := &cobra.Command{
		Use:   "edit JOB... | --all",
		Short: "Change the memory, disk, tier or group of jobs",
		Long: `Change jobs, under the same rules as at submit.

Memory and disk are changed in place, and count from the job's next start. Group, tier, walltime and
--preemptible can be changed only in a job that is idle or held, and not in a DAG's node or a job that has
saved its work: the job is replaced by a copy, which has a new ID and waits anew. A held job stays held.`,
		Example: "  groupshare edit 12.0 --memory 8G\n  groupshare edit 12 --tier veryshort",
	}
	flags := cmd.Flags()
	flags.VarP((*megabytes)(&change.MemoryMB), "memory", "m", "the memory of each job, as in 4000 (MB) or 4G")
	flags.Var((*megabytes)(&change.DiskMB), "disk", "the scratch space of each job")
	askFlags(cmd, &change.Group, &change.Tier, &change.Walltime, &change.Preemptible, &change.Force)
	targets, format := a.targetArgs(cmd), formatFlag(cmd)
	a.completeJobFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if change == (toolkit.Change{Force: change.Force}) {
			return usagef("say what to change: --memory, --disk, --group, --tier, --walltime or --preemptible")
		}
		edited, err := a.jobClient(cmd).Edit(cmd.Context(), *targets, change)
		if err != nil && len(edited) == 0 {
			return err
		}
		// The jobs that were changed before a failure are shown with it.
		return errors.Join(err, table.Write(a.stdout, *format, edited, editedColumns(*format)...))
	}
	return cmd
}

func editedColumns(format table.Format) []table.Column[toolkit.Edited] {
	type job = toolkit.Edited
	limit := table.Col("limit_seconds", func(j job) any { return j.LimitSeconds })
	if format == table.Text {
		limit = table.Col("limit", func(j job) any { return jobLimitCell(j.LimitSeconds) })
	}
	return []table.Column[job]{
		table.Col("id", func(j job) any { return j.ID }),
		table.Col("new_id", func(j job) any { return j.NewID }),
		table.Col("state", func(j job) any { return string(j.State) }),
		table.Col("group", func(j job) any { return j.Group }),
		table.Col("tier", func(j job) any { return j.Tier }),
		limit,
		table.Col("preemptible", func(j job) any { return j.Preemptible }),
	}
}

func (a *app) jobLimitsCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "limits [GROUP...]", Short: "Show the tiers and limits of your groups",
		ValidArgsFunction: a.completeJobGroups(true),
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "of every group")
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, groups []string) (err error) {
		client := a.jobClient(cmd)
		if len(groups) == 0 {
			if groups, err = client.Groups(all); err != nil {
				return err
			}
		}
		if len(groups) == 0 && !all {
			a.notef("%s is in no group; --all shows every group's limits.", client.User())
		}
		limits, err := client.Limits(groups...)
		if err != nil {
			return err
		}
		if open := withoutDefault(limits); len(open) > 0 && *format == table.Text {
			defer a.notef("In %s, a job that gives no tier or walltime is never stopped on its own group's nodes.", strings.Join(open, ", "))
		}
		return table.Write(a.stdout, *format, limits, jobLimitColumns(*format)...)
	}
	return cmd
}

// withoutDefault returns the groups that have no default tier.
func withoutDefault(limits []toolkit.Limit) (groups []string) {
	for _, l := range limits {
		groups = append(groups, l.Group)
	}
	return slices.DeleteFunc(slices.Compact(groups), func(group string) bool {
		return slices.ContainsFunc(limits, func(l toolkit.Limit) bool { return l.Group == group && l.Default })
	})
}

func jobLimitColumns(format table.Format) []table.Column[toolkit.Limit] {
	type limit = toolkit.Limit
	columns := []table.Column[limit]{
		table.Col("group", func(l limit) any { return l.Group }),
		table.Col("tier", func(l limit) any { return l.Tier }),
	}
	if format != table.Text {
		return append(columns,
			table.Col("limit_seconds", func(l limit) any { return l.Seconds }),
			table.Col("default", func(l limit) any { return l.Default }),
			table.Col("runs_on", func(l limit) any { return l.RunsOn }))
	}
	return append(columns,
		table.Col("limit", func(l limit) any { return jobLimitCell(l.Seconds) }),
		table.Col("default", func(l limit) any { return map[bool]string{true: "yes"}[l.Default] }),
		table.Col("runs_on", func(l limit) any { return l.RunsOn }))
}
