package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/format/table"
)

func (a *app) hostsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "hosts", Short: "List the hosts whose agents have joined, and revoke or forget them", Args: cobra.NoArgs,
		Long: `An agent joins once, with a token that many hosts share, and from then on the server knows it by a credential of
its own. A host that is "not joined" still uses the shared token. REFUSED is when a second agent tried to join under the same name.`,
	}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return printRows(a, cmd, *format, api.ListHosts, api.None{},
			table.Col("host", func(h api.Host) any { return h.Host }),
			table.Col("kind", func(h api.Host) any { return h.Kind }),
			table.Col("state", func(h api.Host) any { return h.State }),
			table.Col("joined", func(h api.Host) any { return h.Joined.Local() }),
			table.Col("token", func(h api.Host) any { return h.Token }),
			table.Col("address", func(h api.Host) any { return h.Address }),
			table.Col("heard", func(h api.Host) any { return h.Heard.Local() }),
			table.Col("refused", func(h api.Host) any { return h.Refused.Local() }),
			table.Col("refused_from", func(h api.Host) any { return h.RefusedFrom }))
	}
	cmd.AddCommand(
		a.hostOrderCommand(api.RevokeHosts, "Revoked", &cobra.Command{
			Use: "revoke HOST...", Short: "End the credentials of hosts, and let nobody join under their names",
			Long: `A revoked node keeps its last directive and hears no more, so take it out first if it should run no jobs. A revoked
access point keeps its runs in its spool. "groupshare hosts forget" lets either join again, with a new credential.`,
			Example: "  groupshare hosts revoke bws017 --why 'broken into'",
		}),
		a.hostOrderCommand(api.ForgetHosts, "Forgot", &cobra.Command{
			Use: "forget HOST...", Short: "Let hosts join anew, as after a reinstallation",
			Long: `The next agent that gives one of these names joins under it, so run this once the old system is down.
A name that has not joined is no error, so an installer can run it for every host.`,
			Example: "  groupshare hosts forget 'bws[001-020]' --why reinstalled",
		}))
	return cmd
}

func (a *app) hostOrderCommand(endpoint api.Endpoint[api.HostOrder, []api.Host], done string, cmd *cobra.Command) *cobra.Command {
	why := cmd.Flags().String("why", "", "the reason, for the audit log")
	cmd.Args = cobra.MinimumNArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		hosts, err := call(a, cmd, endpoint, api.HostOrder{Hosts: args, Why: *why})
		if err != nil {
			return err
		}
		names := api.List(hosts, func(h api.Host) string { return h.Host })
		if slices.Sort(names); len(names) == 0 {
			a.notef("No such host has joined, so nothing changed.")
		} else {
			a.notef("%s %s.", done, hostlist.Abbreviate(slices.Compact(names)))
		}
		return nil
	}
	return cmd
}
