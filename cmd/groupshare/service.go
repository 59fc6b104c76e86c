package main

import (
	"github.com/spf13/cobra"

	"groupshare/internal/api"
	"groupshare/internal/version"
)

func (a *app) serviceCommands() []*cobra.Command {
	return []*cobra.Command{a.serveCommand(), a.agentCommand(), a.initCommand(), a.doctorCommand(), a.tokenCommand(), a.confirmStoreCommand(), a.versionCommand()}
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the release and the commit", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			a.printf("groupshare %s (commit %s)", version.Release, version.Commit())
		},
	}
}

func (a *app) confirmStoreCommand() *cobra.Command {
	var in api.Reason
	cmd := &cobra.Command{
		Use: "confirm-store", Short: "Go on with a new store after the old one was lost", Args: cobra.NoArgs,
		Long: `A server that starts on an empty store while nodes have directives takes its store for lost, and tells
the nodes nothing. If you have no backup to restore, this lets it go on: ratios return to those of the
config, and nodes that were out come back.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, err := call(a, cmd, api.ConfirmStore, in); err != nil {
				return err
			}
			a.notef("The new store is in force.")
			return nil
		},
	}
	cmd.Flags().StringVar(&in.Why, "why", "", "the reason, for the audit log")
	return cmd
}
