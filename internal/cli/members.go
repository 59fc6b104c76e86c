package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"groupshare/internal/api"
	"groupshare/internal/format/table"
)

var memberColumns = []table.Column[api.Member]{
	table.Col("group", func(m api.Member) any { return m.Group }),
	table.Col("user", func(m api.Member) any { return m.User }),
	table.Col("sources", func(m api.Member) any { return strings.Join(m.Sources, ",") }),
	table.Col("added_by", func(m api.Member) any { return m.AddedBy }),
	table.Col("default", func(m api.Member) any { return m.Default }),
	table.Col("priority", func(m api.Member) any { return m.Priority }),
	useColumn("running_cores", func(m api.Member) any { return m.RunningCores }),
	useColumn("cpu_hours", func(m api.Member) any { return m.CPUHours }),
	useColumn("gpu_hours", func(m api.Member) any { return m.GPUHours }),
}

func useColumn(name string, value func(api.Member) any) table.Column[api.Member] {
	return table.Col(name, func(m api.Member) any {
		if m.UseHidden {
			return nil
		}
		return value(m)
	})
}

func (a *app) membersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "members GROUP", Short: "List a group's members, with their priority and their use", Args: cobra.ExactArgs(1),
		Long: "List the users who may submit as a group. Each comes from the site's config, from a Unix group or from a rule\n" +
			"for jobs, or was added by an owner. DEFAULT says that their jobs belong to this group unless they name another.\n" +
			"The hours are those of the last 30 days.",
	}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return printRows(a, cmd, *format, api.ListMembers, api.TermsGroup{Group: args[0]}, memberColumns...)
	}
	return cmd
}

func (a *app) memberCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "member GROUP USER", Short: "Add or remove a member of a group, or set their priority", Args: cobra.ExactArgs(2),
		Long: "Add or remove a member, or set their priority. Any ordinary account can be added, and the admins are told.\n" +
			"On the group's own cores, the next free ones go to the highest priority that waits. Nothing is evicted for it.",
		Example: "  groupshare member bes li --add\n  groupshare member bes besprod --priority high\n  groupshare member bes li --remove --why 'has graduated'",
	}
	add := cmd.Flags().Bool("add", false, "let the user submit as the group")
	remove := cmd.Flags().Bool("remove", false, "remove a member who was added; their queued jobs stay")
	priority := cmd.Flags().String("priority", "", "the member's priority: `high|normal|low`")
	why, format := whyFlag(cmd), formatFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("remove", "add")
	cmd.MarkFlagsMutuallyExclusive("remove", "priority")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var m api.Member
		switch group, user := args[0], args[1]; {
		case cmd.Flags().Changed("priority") && !slices.Contains([]string{"high", "normal", "low"}, strings.ToLower(*priority)):
			return usagef("--priority: %q is none of high, normal and low", *priority)
		case *add:
			m, err = call(a, cmd, api.AddMember, api.MemberRequest{Group: group, User: user, Why: *why})
		case *remove:
			m, err = call(a, cmd, api.RemoveMember, api.MemberRemoval{Group: group, User: user, Why: *why})
		case *priority == "":
			return usagef("give --add, --remove or --priority")
		}
		if err == nil && *priority != "" {
			m, err = call(a, cmd, api.SetPriority, api.PriorityRequest{Group: args[0], User: args[1], Priority: *priority, Why: *why})
		}
		if err != nil {
			return err
		}
		return a.printMember(*format, m)
	}
	return cmd
}

// printMember prints the answer to a change.
func (a *app) printMember(format table.Format, m api.Member) error {
	rows := []api.Member{m}
	if m.Warning != "" {
		a.notef("%s", m.Warning)
	}
	if len(m.Sources) == 0 {
		a.notef("%s is no longer a member of %s. Jobs that are queued already stay in the group.", m.User, m.Group)
		if rows = nil; format == table.Text {
			return nil
		}
	}
	return table.Write(a.stdout, format, rows, memberColumns...)
}

func (a *app) groupsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "groups", Short: "List the groups that you may submit as", Args: cobra.NoArgs,
		Long: "List the groups that you may submit as, with your priority in each and your use of the last 30 days.\n" +
			"Jobs that name no group belong to the one marked DEFAULT.",
	}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return printRows(a, cmd, *format, api.ListMemberships, api.None{}, memberColumns...)
	}
	return cmd
}

func (a *app) leaveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "leave GROUP", Short: "Leave a group to which an owner added you", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			m, err := call(a, cmd, api.LeaveGroup, api.TermsGroup{Group: args[0]})
			if err != nil {
				return err
			}
			return a.printMember(table.Text, m)
		},
	}
}
