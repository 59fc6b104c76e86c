package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"groupshare/controller/lending"
	"groupshare/internal/api"
	"groupshare/internal/format/table"
)

func (a *app) lendingCommands() []*cobra.Command {
	return []*cobra.Command{
		a.termsCommand(), a.ratioCommand(), a.proposalsCommand(), a.approveCommand(), a.rejectCommand(),
		a.autoCommand(), a.reserveCommand(), a.fillerCommand(), a.cautionCommand(), a.membersCommand(), a.memberCommand(),
		a.noticesCommand(),
	}
}

func (a *app) termsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "terms [GROUP]", Short: "Show the terms on which groups lend, or choose a group's guests", Args: cobra.MaximumNArgs(1),
		Long: "Show the terms on which groups lend. The ceiling is the ratio that lends all that the guarantee leaves.\n" +
			"With flags, an owner chooses which jobs of other groups may run on the group's nodes. The site's minimum\n" +
			"share stays open to all, whatever the partners and the longest guest.",
		Example: "  groupshare terms bes --preemptible on --reclaim-after 30m\n  groupshare terms bes --partners juno,cms --longest-guest 12h",
	}
	var request api.GuestsRequest
	flags, format := cmd.Flags(), formatFlag(cmd)
	flags.Func("preemptible", "`on|off`: let jobs that accept eviction use all idle cores, the guarantee included", func(text string) error {
		on, err := parseSwitch(text)
		request.Preemptible = &on
		return err
	})
	flags.Func("reclaim-after", "evict those from lent cores once the group's jobs have waited this `SPAN` (1h at first), or never", func(text string) error {
		_, err := lending.ParseReclaimAfter(text)
		request.ReclaimAfter = text
		return err
	})
	flags.Func("partners", "lend only to these `GROUPS`, or to all", func(text string) error {
		names, err := api.ParsePartners(text)
		request.Partners = new(append(*cmp.Or(request.Partners, &[]string{}), names...))
		return err
	})
	flags.Func("longest-guest", "lend to no guest for longer than this `SPAN`, or to any", func(text string) error {
		_, err := lending.ParseLongestGuest(text)
		request.LongestGuest = text
		return err
	})
	why := whyFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch changes := request != (api.GuestsRequest{}); {
		case changes && len(args) == 0:
			return usagef("name the group")
		case changes:
			request.Group, request.Why = args[0], *why
			terms, err := call(a, cmd, api.SetGuests, request)
			return a.printTerms(*format, err, terms)
		case *why != "":
			return usagef("--why needs a change to go with")
		case len(args) == 1:
			terms, err := call(a, cmd, api.GetTerms, api.TermsGroup{Group: args[0]})
			return a.printTerms(*format, err, terms)
		}
		all, err := call(a, cmd, api.ListTerms, api.None{})
		return a.printTerms(*format, err, all...)
	}
	return cmd
}

func whyFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("why", "", "the reason, as `TEXT` for the audit log")
}

func parseSwitch(text string) (on bool, err error) {
	if on = strings.EqualFold(text, "on"); !on && !strings.EqualFold(text, "off") {
		return false, fmt.Errorf("%q is neither on nor off", text)
	}
	return on, nil
}

// describeRatios writes the classes' own ratios, as in "gpu=0".
func describeRatios(ratios map[string]int) string {
	return strings.Join(api.List(slices.Sorted(maps.Keys(ratios)), func(class string) string { return fmt.Sprint(class, "=", ratios[class]) }), ",")
}

// printTerms prints the answer of a call, unless that failed.
func (a *app) printTerms(format table.Format, err error, terms ...api.Terms) error {
	if err != nil {
		return err
	}
	if len(terms) == 1 && terms[0].Warning != "" {
		a.notef("%s", terms[0].Warning)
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
		}),
		table.Col("class_ratios", func(t api.Terms) any {
			ratios := map[string]int{}
			for _, c := range t.OwnRatios() {
				ratios[c.Class] = c.Ratio
			}
			return describeRatios(ratios)
		}),
		table.Col("preemptible", func(t api.Terms) any { return t.Preemptible }),
		table.Col("reclaim_after", func(t api.Terms) any { return t.ReclaimAfter }),
		table.Col("partners", func(t api.Terms) any { return cmp.Or(strings.Join(t.Partners, ","), "all") }),
		table.Col("longest_guest", func(t api.Terms) any { return t.LongestGuest }))
}

// changesTerms completes a command that changes a group's terms, and prints them afterwards.
func (a *app) changesTerms(cmd *cobra.Command, change func(args []string, why string) (api.Terms, error)) *cobra.Command {
	why, format := whyFlag(cmd), formatFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		terms, err := change(args, *why)
		return a.printTerms(*format, err, terms)
	}
	return cmd
}

func (a *app) ratioCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "ratio GROUP PERCENT", Short: "Set the share of its cores that a group lends", Args: cobra.ExactArgs(2),
		Long: "Set the share of its healthy cores that a group lends, rounded down to whole cores. The guarantee and\n" +
			"the site's minimum share hold whatever it is. Lowering it kills no guest. With --class, one class of nodes\n" +
			"gets a ratio of its own, until you give it the word \"default\" in place of PERCENT.",
		Example: "  groupshare ratio bes 80 --why 'no campaign until March'\n  groupshare ratio bes 0 --class gpu",
	}
	permanent := cmd.Flags().Bool("permanent", false, "keep a ratio that was approved for a time; setting it again otherwise changes nothing")
	class := cmd.Flags().String("class", "", "set the ratio of only this `CLASS` of nodes")
	return a.changesTerms(cmd, func(args []string, why string) (api.Terms, error) {
		if cmd.Flags().Changed("class") && *class == "" {
			return api.Terms{}, usagef("--class needs the name of a class")
		}
		if *class != "" && strings.EqualFold(args[1], "default") {
			return call(a, cmd, api.ResetRatio, api.ClassReset{Group: args[0], Class: *class, Why: why})
		}
		var ratio percentage
		if err := ratio.Set(args[1]); err != nil {
			return api.Terms{}, usagef("ratio: %w", err)
		}
		return call(a, cmd, api.SetRatio, api.RatioRequest{Group: args[0], Ratio: ratio.value, Class: *class, Permanent: *permanent, Why: why})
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
		Use: "filler GROUP on|off", Short: "Let the shortest guests onto a group's idle guaranteed cores", Args: cobra.ExactArgs(2),
		Long: "Let guests of the shortest tier onto a group's idle guaranteed cores, only while the group has nothing\n" +
			"waiting. Its jobs may then have to wait as long as that tier's limit. Filler is off by default.",
	}
	return a.changesTerms(cmd, func(args []string, why string) (api.Terms, error) {
		on, err := parseSwitch(args[1])
		if err != nil {
			return api.Terms{}, usagef("%w", err)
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
