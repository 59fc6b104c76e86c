package cli

import (
	"github.com/spf13/cobra"

	"groupshare/internal/api"
)

func (a *app) confirmStoreCommand() *cobra.Command {
	var in api.Reason
	cmd := &cobra.Command{
		Use: "confirm-store", Short: "Go on with a store that may lack decisions", Args: cobra.NoArgs,
		Long: `A server that starts on an empty store while nodes have directives takes its store for lost, and tells
the nodes nothing. So it does after a restore that could not read the old store. The status shows which nodes
would change. Make again the decisions that you want to keep, and then this lets the server go on.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return perform(a, cmd, api.ConfirmStore, in, "The store is in force.")
		},
	}
	cmd.Flags().StringVar(&in.Why, "why", "", "the reason, for the audit log")
	return cmd
}

func (a *app) confirmConfigCommand() *cobra.Command {
	var in api.ConfigConfirmation
	cmd := &cobra.Command{
		Use: "confirm-config TAG", Short: "Put in force a config that drops many groups or nodes", Args: cobra.ExactArgs(1),
		Long: `Such a config may be a cut-off file, so the server keeps the one before it. The status says what the new one
drops, and gives its TAG.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			in.Tag = args[0]
			return perform(a, cmd, api.ConfirmConfig, in, "The new config is in force.")
		},
	}
	cmd.Flags().StringVar(&in.Why, "why", "", "the reason, for the audit log")
	return cmd
}

func (a *app) confirmOwnerCommand() *cobra.Command {
	var in api.OwnerConfirmation
	cmd := &cobra.Command{
		Use: "confirm-owner LABEL NODES...", Short: "Give nodes to the owner that their new label names", Args: cobra.MinimumNArgs(2),
		Long: `With site.owner_attribute, a node belongs to the group that its label names. A node sets that label itself,
so when it changes, the node keeps its owner until you confirm the change. The status lists the nodes that wait.`,
		Example: "  groupshare confirm-owner cms 'wn[101-104]' --why 'sold to cms'",
		RunE: func(cmd *cobra.Command, args []string) error {
			in.Label, in.Nodes = args[0], args[1:]
			return perform(a, cmd, api.ConfirmOwner, in, "The new label is in force.")
		},
	}
	cmd.Flags().StringVar(&in.Why, "why", "", "the reason, for the audit log")
	return cmd
}
