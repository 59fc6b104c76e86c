package cli

import (
	"github.com/spf13/cobra"

	"groupshare/internal/api"
	"groupshare/internal/format/table"
)

func (a *app) noticesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "notices", Short: "List the mails and webhook posts that are not yet delivered", Args: cobra.NoArgs}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return printRows(a, cmd, *format, api.ListNotices, api.None{},
			table.Col("id", func(d api.Notice) any { return d.ID }),
			table.Col("queued", func(d api.Notice) any { return d.Queued.Local() }),
			table.Col("to", func(d api.Notice) any { return d.To }),
			table.Col("attempts", func(d api.Notice) any { return d.Attempts }),
			table.Col("subject", func(d api.Notice) any { return d.Subject }),
			table.Col("last_error", func(d api.Notice) any { return d.LastError }))
	}
	cmd.AddCommand(&cobra.Command{
		Use: "test", Short: "Send a test notice to the admins and the webhook", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return perform(a, cmd, api.TestNotices, api.None{}, "It is queued. If it does not arrive, `groupshare notices` says why.")
		},
	}, &cobra.Command{
		Use: "drop ID", Short: "Give up delivering a notice", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := parseNumbered(args[0])
			if err == nil {
				_, err = call(a, cmd, api.DropNotice, id)
			}
			return err
		},
	})
	return cmd
}
