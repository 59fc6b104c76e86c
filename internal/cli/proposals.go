package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/format/prose"
	"groupshare/internal/format/table"
	"groupshare/internal/format/when"
)

func (a *app) proposalsCommand() *cobra.Command {
	var query api.ProposalQuery
	cmd := &cobra.Command{Use: "proposals", Short: "List the open proposals, with their evidence", Args: cobra.NoArgs}
	cmd.Flags().StringVar(&query.Group, "group", "", "only this group's proposals")
	cmd.Flags().BoolVar(&query.All, "all", false, "closed proposals too")
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		list, err := call(a, cmd, api.ListProposals, query)
		if err != nil {
			return err
		}
		return a.printProposals(*format, list...)
	}
	return cmd
}

func (a *app) printProposals(format table.Format, list ...api.Proposal) error {
	decided := func(name string, value func(*api.Decision) any) table.Column[api.Proposal] {
		return table.Col(name, func(p api.Proposal) any {
			if p.Decision == nil {
				return nil
			}
			return value(p.Decision)
		})
	}
	columns := []table.Column[api.Proposal]{
		table.Col("id", func(p api.Proposal) any { return p.ID }),
		table.Col("group", func(p api.Proposal) any { return p.Group }),
		table.Col("state", func(p api.Proposal) any { return p.State }),
		table.Col("from_ratio", func(p api.Proposal) any { return p.From }),
		table.Col("to_ratio", func(p api.Proposal) any { return p.To }),
		table.Col("expires", func(p api.Proposal) any { return p.Expires.Local() }),
		decided("decided_ratio", func(d *api.Decision) any { return d.Ratio }),
		decided("decided_by", func(d *api.Decision) any { return d.Who }),
	}
	class, cores := table.Col("class", func(p api.Proposal) any { return p.Class }), table.Col("cores", func(p api.Proposal) any { return p.Cores })
	if format != table.Text {
		return table.Write(a.stdout, format, list, append(columns,
			table.Col("nodes", func(p api.Proposal) any { return hostlist.Compress(p.Nodes) }),
			table.Col("reason", func(p api.Proposal) any { return p.Reason }), class, cores)...)
	}
	if slices.ContainsFunc(list, func(p api.Proposal) bool { return p.Class != "" }) {
		columns = append(columns, class)
	}
	err := table.Write(a.stdout, format, list, columns...)
	for _, p := range list {
		if p.State == api.ProposalOpen {
			a.printf("\nProposal %d:\n%s", p.ID, prose.Wrap(table.Printable(p.Reason)))
		}
	}
	return err
}

// decides completes a command that decides the proposal named by its argument.
func (a *app) decides(cmd *cobra.Command, decide func(id uint64) (api.Proposal, error)) *cobra.Command {
	format := formatFlag(cmd)
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		proposal, err := parseNumbered(args[0])
		if err != nil {
			return err
		}
		p, err := decide(proposal.ID)
		if err != nil {
			return err
		}
		if p.Decision.Override {
			a.notef("This is recorded as an admin's override, and the owners of %s are told.", p.Group)
		}
		if !p.Decision.Until.IsZero() {
			a.notef("The ratio returns to %d%% at %s.", p.From, p.Decision.Until.Local().Format(when.Layout))
		}
		return a.printProposals(*format, p)
	}
	return cmd
}

func (a *app) approveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "approve ID", Short: "Approve a proposal",
		Long: "Approve a proposal, as an owner of its group; an admin's decision is recorded as an override.\n" +
			"The ratio is checked against the present guarantee and minimum share.",
		Example: "  groupshare approve 12\n  groupshare approve 12 --ratio 60 --until 2027-03-01",
	}
	var ratio percentage
	cmd.Flags().Var(&ratio, "ratio", "approve this ratio in place of the proposed one")
	cmd.Flags().String("until", "", "when the old ratio returns: a `DATE` (its start), a time, or a span such as +14d")
	why := cmd.Flags().String("why", "", "the reason, as `TEXT` for the audit log")
	return a.decides(cmd, func(id uint64) (_ api.Proposal, err error) {
		approval := api.Approval{Ratio: ratio.value, Why: *why}
		if approval.Until, err = a.siteTime(cmd, "until"); err != nil {
			return api.Proposal{}, err
		}
		return call(a, cmd, api.ApproveProposal, api.ProposalApproval{ID: id, Approval: approval})
	})
}

func (a *app) rejectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "reject ID --why TEXT", Short: "Reject a proposal",
		Long:    "Reject a proposal. None in the same direction is made until the site's cool-down has passed.",
		Example: "  groupshare reject 12 --why 'reprocessing starts on Monday'",
	}
	why := cmd.Flags().String("why", "", "the reason, as `TEXT` for the audit log (required)")
	return a.decides(cmd, func(id uint64) (api.Proposal, error) {
		if strings.TrimSpace(*why) == "" {
			return api.Proposal{}, usagef("give the reason with --why")
		}
		return call(a, cmd, api.RejectProposal, api.ProposalRejection{ID: id, Why: *why})
	})
}
