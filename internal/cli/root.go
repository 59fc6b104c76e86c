package cli

import (
	"github.com/spf13/cobra"

	"groupshare/internal/format/table"
	"groupshare/internal/version"
)

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "groupshare",
		Short:         "Share the nodes that groups own in an HTCondor pool",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	a.connection.register(root)

	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	section("Jobs", append(a.jobCommands(), a.groupsCommand(), a.leaveCommand())...)
	section("The pool", a.statusCommand(), a.nodesCommand(), a.dashboardCommand(), a.auditCommand(), a.nodeCommand(), a.hookCommand())
	section("Signing in", a.loginCommand(), a.logoutCommand())
	section("Lending", a.lendingCommands()...)
	section("Accounting", a.reportCommand(), a.billCommand(), a.importCommand(), a.rescoreCommand(), a.pruneCommand(), a.backupCommand(), a.restoreCommand(), a.verifyCommand())
	section("Planning", a.simulateCommand(), a.allocateCommand(), a.awardsCommand(), a.weightsCommand(), a.purchaseCommand())
	section("Running the service", a.serveCommand(), a.agentCommand(), a.initCommand(), a.checkConfigCommand(), a.condorConfigCommand(), a.doctorCommand(),
		a.tokenCommand(), a.hostsCommand(), a.confirmStoreCommand(), a.confirmConfigCommand(), a.confirmOwnerCommand(), a.compactCommand(), a.extendCommand(), a.versionCommand())
	return root
}

// parent makes a command that only holds others.
func parent(use, short string, subcommands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usagef("%s needs a subcommand", use) },
	}
	cmd.AddCommand(subcommands...)
	return cmd
}

// formatFlag adds --format to a command that prints data.
func formatFlag(cmd *cobra.Command) *table.Format {
	format := table.Text
	cmd.Flags().Var(&format, "format", "how to print the data")
	return &format
}

// configFlag adds --config to a command that reads the site's config.
func configFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("config", envOr("GROUPSHARE_CONFIG", defaultConfig), "the site's config `FILE` (or GROUPSHARE_CONFIG)")
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the release and the commit", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			a.printf("groupshare %s (commit %s)", version.Release, version.Commit())
		},
	}
}
