package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"groupshare/conf/draft"
	"groupshare/internal/htcondor"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use: "init", Short: "Draft a config from a live pool", Args: cobra.NoArgs,
		Long: `Prints a config with the pool's groups, their nodes and their users, and the classes of nodes. It only reads.

It guesses each node's owner from the node's START and RANK, from an attribute that names a group, from the node's
name, and from whose jobs ran there. Comments say what each guess rests on, and which clauses you will have to take
out of the nodes' config, and when.`,
		Example: "  groupshare init > /etc/groupshare/groupshare.toml",
		RunE: func(cmd *cobra.Command, _ []string) error {
			survey, err := a.survey(cmd.Context(), &htcondor.Tools{})
			if err != nil {
				return err
			}
			return draft.Write(a.stdout, survey)
		},
	}
}

// survey needs the collector. What a schedd or the negotiator does not tell is left out, with a warning.
func (a *app) survey(ctx context.Context, tools *htcondor.Tools) (survey draft.Survey, err error) {
	collector, err := tools.Collector(ctx)
	if err != nil {
		return survey, err
	}
	if survey.Nodes, err = tools.Nodes(ctx); err != nil {
		return survey, err
	} else if len(survey.Nodes) == 0 {
		return survey, errors.New("the collector lists no nodes")
	}
	if survey.Rules, err = draft.ReadRules(ctx, tools); err != nil {
		return survey, err
	}
	if survey.Words, err = tools.Words(ctx); err != nil {
		return survey, err
	}
	survey.Jobs = map[htcondor.Submitter]int{}
	for _, schedd := range collector.Schedds {
		if err := tools.CountJobs(ctx, schedd, survey.Jobs); err != nil {
			a.notef("warning: users of %s may be missing: %v", schedd.Name, err)
		}
	}
	negotiation, err := tools.Negotiation(ctx)
	if err != nil {
		a.notef("warning: the quota tree is missing: %v", err)
	}
	survey.QuotaGroups = negotiation.Groups
	return survey, nil
}
