package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"groupshare/internal/api"
	"groupshare/internal/format/table"
)

func (a *app) lendingCommands() []*cobra.Command {
	return []*cobra.Command{
		a.termsCommand(), a.ratioCommand(), a.proposalsCommand(), a.approveCommand(), a.rejectCommand(),
		a.autoCommand(), a.reserveCommand(), a.fillerCommand(), a.cautionCommand(), a.noticesCommand(),
	}
}

func (a *app) termsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "terms [GROUP]", Short: "Show the terms on which groups lend", Args: cobra.MaximumNArgs(1),
		Long: "Show the terms on which groups lend. The ceiling is the ratio that lends all that the guarantee leaves.",
	}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			terms, err := call(a, cmd, api.GetTerms, api.TermsGroup{Group: args[0]})
			return a.printTerms(*format, err, terms)
		}
		all, err := call(a, cmd, api.ListTerms, api.None{})
		return a.printTerms(*format, err, all...)
	}
	return cmd
}

// printTerms prints the answer of a call, unless that failed.
func (a *app) printTerms(format table.Format, err error, terms ...api.Terms) error {
	if err != nil {
		return err
	}
	return table.Write(a.stdout, format, terms,
		table.Col("group", func(t api.Terms) any { return t.Group }),
		table.Col("ratio", func(t api.Terms) any { return t.Ratio }),
		table.Col("ceiling", func(t api.Terms) any { return t.Ceiling }),
		table.Col("auto", func(t api.Terms) any {
			if t.Standing == nil {
				return nil
			}
			return fmt.Sprintf("%d to %d", t.Standing.Min, t.Standing.Max)
		}),
		table.Col("filler", func(t api.Terms) any { return t.Filler }),
		table.Col("caution", func(t api.Terms) any { return t.Caution }),
		table.Col("until", func(t api.Terms) any { return t.Until.Local() }),
		table.Col("fallback", func(t api.Terms) any {
			if t.Fallback == nil {
				return nil
			}
			return *t.Fallback
		}))
}

// changesTerms completes a command that changes a group's terms, and prints them afterwards.
func (a *app) changesTerms(cmd *cobra.Command, change func(args []string, why string) (api.Terms, error)) *cobra.Command {
	why, format := cmd.Flags().String("why", "", "the reason, as `TEXT` for the audit log"), formatFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		terms, err := change(args, *why)
		if terms.Warning != "" {
			a.notef("%s", terms.Warning)
		}
		return a.printTerms(*format, err, terms)
	}
	return cmd
}

func (a *app) ratioCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "ratio GROUP PERCENT", Short: "Set the share of its cores that a group lends", Args: cobra.ExactArgs(2),
		Long: "Set the share of its healthy cores that a group lends, rounded down to whole nodes. The guarantee and\n" +
			"the site's minimum share hold whatever it is. Lowering it kills no guest.",
		Example: "  groupshare ratio bes 80 --why 'no campaign until March'",
	}
	permanent := cmd.Flags().Bool("permanent", false, "keep a ratio that was approved for a time; setting it again otherwise changes nothing")
	return a.changesTerms(cmd, func(args []string, why string) (api.Terms, error) {
		var ratio percentage
		if err := ratio.Set(args[1]); err != nil {
			return api.Terms{}, usagef("ratio: %w", err)
		}
		return call(a, cmd, api.SetRatio, api.RatioRequest{Group: args[0], Ratio: ratio.value, Permanent: *permanent, Why: why})
	})
}

func (a *app) autoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "auto GROUP", Short: "Let the controller tune a group's ratio within a band", Args: cobra.ExactArgs(1),
		Long: "Give a standing approval. Inside the band the controller sets the ratio by itself and tells the owners;\n" +
			"outside it, it proposes. A present ratio outside the band moves to its edge at once; revoking moves nothing.",
		Example: "  groupshare auto bes --min 40 --max 90\n  groupshare auto bes --revoke",
	}
	var low, high percentage
	cmd.Flags().Var(&low, "min", "the lowest ratio that needs no decision")
	cmd.Flags().Var(&high, "max", "the highest ratio that needs no decision")
	revoke := cmd.Flags().Bool("revoke", false, "end the standing approval")
	return a.changesTerms(cmd, func(args []string, why string) (api.Terms, error) {
		switch {
		case *revoke && low.value == nil && high.value == nil:
			return call(a, cmd, api.RevokeStanding, api.Revocation{Group: args[0], Why: why})
		case *revoke || low.value == nil || high.value == nil:
			return api.Terms{}, usagef("give both --min and --max, or --revoke alone")
		case *low.value > *high.value:
			return api.Terms{}, usagef("--min (%v) is above --max (%v)", &low, &high)
		}
		return call(a, cmd, api.SetStanding, api.StandingRequest{Group: args[0], Min: low.value, Max: high.value, Why: why})
	})
}

func (a *app) fillerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "filler GROUP on|off", Short: "Let the shortest guests onto a group's idle guaranteed nodes", Args: cobra.ExactArgs(2),
		Long: "Let guests of the shortest tier onto a group's idle guaranteed nodes, only while the group has nothing\n" +
			"waiting. Its jobs may then have to wait as long as that tier's limit. Filler is off by default.",
	}
	return a.changesTerms(cmd, func(args []string, why string) (api.Terms, error) {
		on := strings.EqualFold(args[1], "on")
		if !on && !strings.EqualFold(args[1], "off") {
			return api.Terms{}, usagef("%q is neither on nor off", args[1])
		}
		return call(a, cmd, api.SetFiller, api.FillerRequest{Group: args[0], Filler: &on, Why: why})
	})
}

func (a *app) cautionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "caution GROUP LEVEL|default", Short: "Trade others' waiting against how soon a group has its nodes back", Args: cobra.ExactArgs(2),
		Long: "Set a group's caution, from 0 to 100. That percentage of the cores that the group has lately\n" +
			"needed takes only guests of the shortest tier: it has them back in hours, not days, and others wait\n" +
			"somewhat longer. At 0 every shared node takes any guest with a limit.",
	}
	return a.changesTerms(cmd, func(args []string, why string) (api.Terms, error) {
		var level percentage
		if err := level.Set(args[1]); err != nil && !strings.EqualFold(args[1], "default") {
			return api.Terms{}, usagef("caution: %w", err)
		}
		return call(a, cmd, api.SetCaution, api.CautionRequest{Group: args[0], Caution: level.value, Why: why})
	})
}

// percentage is a flag or an argument such as "80" or "80%". Its value is nil until it is set.
type percentage struct{ value *int }

func (p *percentage) Set(text string) error {
	n, err := strconv.Atoi(strings.TrimSpace(strings.TrimSuffix(text, "%")))
	if err != nil || n < 0 || n > 100 {
		return fmt.Errorf("%q is not a whole number from 0 to 100", text)
	}
	p.value = &n
	return nil
}

func (p *percentage) String() string {
	if p.value == nil {
		return ""
	}
	return strconv.Itoa(*p.value)
}

func (*percentage) Type() string { return "PERCENT" }

// parseNumbered reads the id of a proposal, a return or a notice.
func parseNumbered(text string) (api.Numbered, error) {
	id, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return api.Numbered{}, usagef("%q is not an id, such as 12", text)
	}
	return api.Numbered{ID: id}, nil
}
