package cli

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"groupshare/internal/format/table"
	"groupshare/internal/format/when"
	"groupshare/toolkit"
)

func (a *app) submitCommand() *cobra.Command {
	var r toolkit.Request
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "submit [flags] {SCRIPT [ARGUMENT...] | SUBMIT-FILE [NAME=VALUE...]}",
		Short: "Submit a script or an HTCondor submit file",
		Long: `Submit a script with its arguments, or an HTCondor submit file, whose commands the flags override.

Flags go before the script: all that follows it reaches the script as typed. In the script's name, its
arguments, --output and --error, %{ProcId} stands for each job's number, from 0; in all but the name,
%{ClusterId} stands for the cluster's. The output goes to SCRIPT.out.JOBID and SCRIPT.err.JOBID.`,
		Example: `  groupshare submit --walltime 90m --memory 4G fit.sh "run 12.root"
  groupshare submit --group juno --count 100 --output logs/ sim.sh --seed %{ProcId}
  groupshare submit --tier veryshort analysis.sub`,
		Args: cobra.MinimumNArgs(1),
	}
	requestFlags(cmd, &r)
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the submit description and the price, and submit nothing")
	scheddFlag(cmd)
	a.completeJobFlags(cmd)
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := a.checkSubmitLine(cmd, args); err != nil {
			return err
		}
		r.Command = args
		client := a.jobClient(cmd)
		submission, err := client.Prepare(r)
		if err != nil {
			return err
		}
		if dryRun {
			return a.printDryRun(*format, submission)
		}
		clusters, err := client.Submit(cmd.Context(), submission)
		if err != nil {
			return err
		}
		if err := a.printClusters(*format, clusters); err != nil {
			return err
		}
		// After the ID, since a script may join the two streams and take the first line.
		if submission.Notice != "" {
			a.notef("%s", submission.Notice)
		}
		return nil
	}
	return cmd
}

func requestFlags(cmd *cobra.Command, r *toolkit.Request) {
	askFlags(cmd, &r.Group, &r.Tier, &r.Walltime, &r.Preemptible, &r.Force)
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.IntVarP(&r.CPUs, "cpus", "c", 0, "the cores of each job")
	flags.VarP((*megabytes)(&r.MemoryMB), "memory", "m", "the memory of each job, as in 4000 (MB) or 4G")
	flags.Var((*megabytes)(&r.DiskMB), "disk", "the scratch space of each job")
	flags.IntVar(&r.GPUs, "gpus", 0, "the GPUs of each job")
	flags.StringVar(&r.OS, "os", "", "the operating `SYSTEM`, as in AlmaLinux9")
	flags.StringVar(&r.Node, "node", "", "run only on this `NODE`")
	flags.IntVarP(&r.Count, "count", "n", 0, "the number of jobs")
	flags.IntVar(&r.Priority, "priority", 0, "the order among your own jobs: higher goes first")
	flags.StringVarP(&r.Output, "output", "o", "", "a file or directory `PATH` for standard output")
	flags.StringVarP(&r.Error, "error", "e", "", "a file or directory `PATH` for standard error")
	flags.StringArrayVar(&r.Set, "set", nil, "any other submit command, as `NAME=VALUE`; may be repeated")
}

// askFlags adds the flags that submit and edit share.
func askFlags(cmd *cobra.Command, group, tier *string, walltime *time.Duration, preemptible **bool, force *bool) {
	flags := cmd.Flags()
	flags.StringVarP(group, "group", "g", "", "the `GROUP` to run as")
	flags.StringVarP(tier, "tier", "t", "", "the `TIER`, which sets the limit; see 'groupshare limits'")
	flags.VarP((*when.Duration)(walltime), "walltime", "w", "the limit, as in 90m or 2d; gets the shortest tier that fits")
	flags.BoolFunc("preemptible", "accept eviction, and so use idle cores that are not lent; --preemptible=false declines", func(text string) error {
		accepts, err := strconv.ParseBool(text)
		if err != nil {
			return errors.New("use true or false")
		}
		*preemptible = &accepts
		return nil
	})
	flags.BoolVar(force, "force", false, "accept a request that none of the known nodes could meet")
}

// checkSubmitLine catches what the request cannot show: a zero that was typed, and a flag in the wrong place.
func (a *app) checkSubmitLine(cmd *cobra.Command, args []string) error {
	for _, name := range []string{"count", "cpus", "walltime"} {
		if flag := cmd.Flags().Lookup(name); flag.Changed && (flag.Value.String() == "0" || flag.Value.String()[0] == '-') {
			return usagef("--%s must be above zero", name)
		}
	}
	if cmd.ArgsLenAtDash() == 0 {
		return nil
	}
	for _, arg := range args[1:] {
		switch name, _, _ := strings.Cut(arg, "="); name {
		case "--dry-run", "--group", "--tier", "--walltime", "--preemptible":
			return usagef("%s follows the script: put it before, or if it is meant for the script, put -- before the script", name)
		}
	}
	return nil
}

// printDryRun puts the summary in comments, so that condor_submit can read it all.
func (a *app) printDryRun(format table.Format, s *toolkit.Submission) error {
	if format == table.JSON {
		return table.WriteJSON(a.stdout, s)
	}
	for _, line := range s.Summary {
		a.printf("# %s", table.Printable(line))
	}
	if s.Description != "" {
		a.printf("%s", strings.TrimSuffix(s.Description, "\n"))
	}
	return nil
}

func (a *app) printClusters(format table.Format, clusters []toolkit.Cluster) error {
	if format != table.Text {
		return table.Write(a.stdout, format, clusters,
			table.Col("cluster", func(c toolkit.Cluster) any { return c.ID }),
			table.Col("jobs", func(c toolkit.Cluster) any { return c.Jobs }))
	}
	for _, c := range clusters {
		a.printf("%d job(s) submitted to cluster %d.", c.Jobs, c.ID)
	}
	return nil
}
