package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"groupshare/toolkit"
	"groupshare/toolkit/jobsite"
)

// completeJobFlags completes those of the job flags that cmd has.
func (a *app) completeJobFlags(cmd *cobra.Command) {
	for flag, complete := range map[string]cobra.CompletionFunc{
		"group": a.completeJobGroups(cmd.Name() == "q"),
		"tier":  a.completeFromSite(func(s *jobsite.Site) []string { return s.Tiers }),
		"os":    a.completeFromSite((*jobsite.Site).SystemNames),
		"state": cobra.FixedCompletions([]string{"idle", "running", "held"}, cobra.ShellCompDirectiveNoFileComp),
	} {
		if cmd.Flags().Lookup(flag) != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag, complete) // fails only for a flag that is missing or done
		}
	}
}

// completeJobGroups offers every group, or the user's own.
func (a *app) completeJobGroups(all bool) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		groups, _ := a.jobClient(cmd).Groups(all)
		return groups, cobra.ShellCompDirectiveNoFileComp
	}
}

func (a *app) completeFromSite(choices func(*jobsite.Site) []string) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		site, err := jobsite.Load(a.agentDir())
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return choices(site), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func (a *app) completeJobs(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
	defer cancel()
	client := a.jobClient(cmd)
	jobs, _ := client.Jobs(ctx, toolkit.Filter{User: client.User()})
	var ids []string
	for _, job := range jobs {
		ids = append(ids, cobra.CompletionWithDesc(job.ID, string(job.State)))
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
