package cli

import "github.com/spf13/cobra"

func (a *app) planningCommands() []*cobra.Command {
	return []*cobra.Command{a.allocateCommand(), a.awardsCommand(), a.weightsCommand(), a.purchaseCommand()}
}
