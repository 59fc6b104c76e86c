package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"groupshare/conf"
	"groupshare/internal/format/prose"
	"groupshare/internal/format/table"
	"groupshare/internal/format/when"
	"groupshare/internal/planning/replay"
)

// simulateFlags is the command line of simulate.
type simulateFlags struct {
	site                                           replay.Site
	config, tiers, answerAfter, reclaimAfter, html string
	policies                                       []string
	caution, preemptibleUsers                      int
	noWeights, live                                bool
}

func (a *app) simulateCommand() *cobra.Command {
	var f simulateFlags
	cmd := &cobra.Command{
		Use:   "simulate FILE...",
		Short: "Replay a workload, to see what each group would gain by sharing",
		Long: `Replay SWF traces or HTCondor history files, plain or gzipped, on a modelled pool under each policy.
No pool and no controller is needed, and equal inputs give equal output.

Groups and nodes come from --config, and the nodes' sizes from the history or, with --live, from the running
controller. Without a config, or if it has no groups, they are derived from the workload.

The policies:` + policyHelp(),
		Example: `  groupshare simulate examples/workload.swf
  groupshare simulate /var/lib/condor/spool/history* --config site.toml --html gains.html`,
		Args: cobra.MinimumNArgs(1),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.config, "config", "", "take groups, nodes, tiers and settings from this config `FILE`")
	flags.IntVar(&f.site.CoresPerNode, "cores-per-node", 8, "give each node `N` cores, whatever size the history shows")
	flags.BoolVar(&f.live, "live", false, "take the nodes, with their memory and GPUs, from the running controller")
	flags.IntVar(&f.site.JobCores, "job-cores", 0, "cut wider jobs into jobs of at most `N` cores (default the size of the largest node)")
	flags.IntVar(&f.site.Groups, "groups", 8, "derive `N` groups: the N-1 largest by core-seconds, and one for the rest")
	flags.Float64Var(&f.site.Load, "load", 0.8, "give each derived group the nodes that its own work would fill to `L`")
	flags.StringVar(&f.tiers, "tiers", "requested",
		"what jobs declare, `requested|none|actual`: the time that they asked for, nothing, or their true run time, which is a best case")
	flags.IntVar(&f.preemptibleUsers, "preemptible-users", 100, "under the policy preemptible, the jobs of this `PERCENT` of the users are so")
	flags.StringVar(&f.reclaimAfter, "reclaim-after", "1h", "under the policy preemptible, owners reclaim lent cores after `DURATION|never`")
	flags.StringSliceVar(&f.policies, "policy", nil, "compare these policies, a comma-separated `LIST` (default all)")
	flags.StringVar(&f.answerAfter, "answer-after", "", "owners give no standing approval, and answer proposals after `DURATION|never`")
	flags.IntVar(&f.caution, "caution", 0, "give every group this caution, a `NUMBER` from 0 to 100 (default the config's recall.caution)")
	flags.BoolVar(&f.noWeights, "no-weights", false, "turn borrowing weights off")
	flags.StringVar(&f.html, "html", "", "also write a report with charts to `FILE`")
	cmd.MarkFlagsMutuallyExclusive("live", "cores-per-node")
	cmd.MarkFlagsMutuallyExclusive("live", "groups")
	cmd.MarkFlagsMutuallyExclusive("live", "load")
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		runs, err := f.runs(cmd)
		if err != nil {
			return err
		}
		model, err := a.loadModel(cmd, &f, files)
		if err != nil {
			return err
		}
		results, err := a.replayAll(cmd.Context(), model, runs)
		if err != nil {
			return err
		}
		if err := a.printReplay(*format, results); err != nil || f.html == "" {
			return err
		}
		names := make([]string, len(files))
		for i, file := range files {
			names[i] = filepath.Base(file)
		}
		return model.Report(names, results).WriteFile(f.html)
	}
	return cmd
}

func policyHelp() string {
	var help strings.Builder
	for _, policy := range replay.Policies() {
		fmt.Fprintf(&help, "\n  %-12s %s", policy, policy.Meaning())
	}
	return help.String()
}

// runs checks the flags, and returns the options of each replay that they ask for.
func (f *simulateFlags) runs(cmd *cobra.Command) ([]replay.Options, error) {
	tiers, known := map[string]replay.Tiers{"requested": replay.Requested, "none": replay.None, "actual": replay.Actual}[strings.ToLower(f.tiers)]
	switch {
	case f.site.CoresPerNode < 1 || f.site.CoresPerNode > replay.MaxCoresPerNode:
		return nil, usagef("--cores-per-node is %d; it must be from 1 to %d", f.site.CoresPerNode, replay.MaxCoresPerNode)
	case f.site.Groups < 1:
		return nil, usagef("--groups is %d; it must be 1 or more", f.site.Groups)
	case !(f.site.Load > 0 && f.site.Load <= 10):
		return nil, usagef("--load is %v; it must be above 0 and at most 10, as in 0.8 for 80%%", f.site.Load)
	case !known:
		return nil, usagef("--tiers is %q; it must be requested, none or actual", f.tiers)
	case f.site.JobCores < 1 && cmd.Flags().Changed("job-cores"):
		return nil, usagef("--job-cores is %d; it must be 1 or more", f.site.JobCores)
	case f.preemptibleUsers < 0 || f.preemptibleUsers > 100:
		return nil, usagef("--preemptible-users is %d; it must be from 0 to 100", f.preemptibleUsers)
	case f.caution < 0 || f.caution > 100:
		return nil, usagef("--caution is %d; it must be from 0 to 100", f.caution)
	}
	f.site.Tiers, f.site.RecordedSizes = tiers, !cmd.Flags().Changed("cores-per-node")

	options := replay.Options{NoWeights: f.noWeights, PreemptibleUsers: f.preemptibleUsers}
	if cmd.Flags().Changed("caution") {
		options.Caution = &f.caution
	}
	var err error
	if f.answerAfter != "" {
		if options.AnswerAfter, err = durationOrNever(f.answerAfter); err != nil || options.AnswerAfter <= 0 {
			return nil, usagef("--answer-after is %q; it must be a duration above zero, such as 3d, or never", f.answerAfter)
		}
	}
	if options.ReclaimAfter, err = durationOrNever(f.reclaimAfter); err != nil || options.ReclaimAfter < 0 {
		return nil, usagef("--reclaim-after is %q; it must be a duration, such as 1h, or never", f.reclaimAfter)
	}

	policies, err := replay.ParsePolicies(f.policies)
	if err != nil {
		return nil, usageError{err}
	}
	runs := slices.Repeat([]replay.Options{options}, len(policies))
	for i := range runs {
		runs[i].Policy = policies[i]
	}
	return runs, nil
}

func durationOrNever(text string) (time.Duration, error) {
	if strings.EqualFold(text, "never") {
		return replay.Never, nil
	}
	return when.ParseDuration(text)
}

func (a *app) loadModel(cmd *cobra.Command, f *simulateFlags, files []string) (model *replay.Model, err error) {
	if f.config == "" {
		f.site.Config, err = conf.Parse("defaults", nil)
	} else {
		f.site.Config, err = conf.Load(f.config)
	}
	if err != nil {
		return nil, err
	}
	if len(f.site.Config.Groups) > 0 && (cmd.Flags().Changed("groups") || cmd.Flags().Changed("load")) {
		return nil, usagef("--groups and --load derive a pool, but %s has groups of its own", f.config)
	}
	if f.live {
		conn, err := a.connect()
		if err != nil {
			return nil, err
		}
		if err := livePool(cmd.Context(), conn, &f.site); err != nil {
			return nil, err
		}
	}
	trace, err := a.readWorkload(f.site.Config, files)
	if err != nil {
		return nil, err
	}
	if model, err = replay.NewModel(trace, f.site); err != nil {
		return nil, err
	}
	a.notef("%s", model.Summary())
	return model, nil
}

func (a *app) readWorkload(config *conf.Config, files []string) (*replay.Trace, error) {
	trace, err := replay.Read(config, a.stdin, files...)
	if err != nil {
		return nil, err
	}
	a.notePassed(trace.Passed)
	for _, line := range trace.Skipped.Lines() {
		a.notef("Records left out, %s", line)
	}
	return trace, nil
}

func (a *app) replayAll(ctx context.Context, model *replay.Model, runs []replay.Options) ([]replay.Result, error) {
	bar := a.progressBar(int64(model.Jobs()*len(runs)), "Replaying")
	for i := range runs {
		runs[i].Progress = func(jobs int) { _ = bar.Add(jobs) }
	}
	results, err := model.RunAll(ctx, runs)
	for _, r := range results {
		if r.NeverStarted > 0 {
			a.notef("Under %s, %s could run nowhere, which counts as waiting until the end.", r.Policy, prose.Count(r.NeverStarted, "job"))
		}
	}
	return results, err
}

func (a *app) printReplay(format table.Format, results []replay.Result) error {
	type row = replay.Result
	columns := []table.Column[row]{
		table.Col("policy", func(r row) any { return r.Policy }),
		table.Col("mean_wait_hours", func(r row) any { return r.MeanWaitHours }),
		table.Col("p95_wait_hours", func(r row) any { return r.P95WaitHours }),
		table.Col("utilisation_percent", func(r row) any { return r.UtilisationPercent }),
		table.Col("stranded_percent", func(r row) any { return r.StrandedPercent }),
		table.Col("denied_percent", func(r row) any { return r.DeniedPercent }),
		table.Col("killed_percent", func(r row) any { return r.KilledPercent }),
		table.Col("late_percent", func(r row) any { return r.LatePercent }),
	}
	if format != table.Text {
		for i, g := range results[0].Groups {
			columns = append(columns, table.Col(g.Group+"_mean_wait_hours", func(r row) any { return r.Groups[i].MeanWaitHours }))
		}
		return table.Write(a.stdout, format, results, columns...)
	}
	if err := table.Write(a.stdout, format, results, columns...); err != nil {
		return err
	}

	a.printf("\nMean wait in hours, by group:")
	type group = replay.GroupResult
	groups := results[0].Groups
	byGroup := []table.Column[group]{
		table.Col("group", func(g group) any { return g.Group }),
		table.Col("cores", func(g group) any { return g.OwnedCores }),
		table.Col("jobs", func(g group) any { return g.Jobs }),
	}
	for _, r := range results {
		byGroup = append(byGroup, table.Col(string(r.Policy), func(g group) any { return r.Group(g.Group).MeanWaitHours }))
	}
	return table.Write(a.stdout, format, groups, byGroup...)
}
