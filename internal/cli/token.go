package cli

import (
	"errors"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/atomicfile"
	"groupshare/internal/format/table"
	"groupshare/internal/format/when"
	"groupshare/internal/server"
	"groupshare/internal/server/auth"
	"groupshare/internal/store"
)

func (a *app) tokenCommand() *cobra.Command {
	return parent("token", "Make, list and revoke tokens", a.tokenCreateCommand(), a.tokenListCommand(), a.tokenRevokeCommand())
}

func (a *app) tokenCreateCommand() *cobra.Command {
	var in api.TokenRequest
	cmd := &cobra.Command{
		Use: "create NAME --role ROLE", Short: "Make a token and print it", Args: cobra.ExactArgs(1),
		Long: `Prints the secret once; the store keeps only its hash. This needs an admin's token, or else access to
the store: on the central manager it works for root with no token, and with --config even while no server runs.`,
		Example: "  groupshare token create ann --role owner --group bes --expires 90d",
	}
	cmd.Flags().StringVar((*string)(&in.Role), "role", "", "admin, owner, viewer, monitor, agent (for nodes) or access (for access points)")
	cmd.Flags().StringVar(&in.Group, "group", "", "the group of an owner's token")
	expires := cmd.Flags().String("expires", "", "`WHEN` the token stops working: after a span such as 90d, or at a time on this machine's clock such as 2027-06-30")
	configPath := configFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if !in.Role.Valid() {
			return usagef("--role must be one of %v", api.TokenRoles())
		}
		if in.Role == api.Owner && in.Group == "" {
			return usagef("an owner's token needs --group")
		}
		if cmd.Flags().Changed("expires") {
			if in.Expires, err = a.expiry(*expires); err != nil {
				return usagef("--expires: %w", err)
			}
		}
		in.Name = args[0]
		var made api.NewToken
		if cmd.Flags().Changed("config") {
			made, err = a.createTokenHere(cmd, *configPath, in)
		} else {
			made, err = call(a, cmd, api.CreateToken, in)
		}
		if err == nil {
			a.printf("%s", made.Secret)
		}
		return err
	}
	return cmd
}

// expiry reads a span or a time. It cannot ask for the site's zone, since no server may be running.
func (a *app) expiry(text string) (time.Time, error) {
	if span, err := when.ParseDuration(text); err == nil {
		return a.now().Add(span), nil
	}
	return when.ParseTime(text, a.now(), time.Local)
}

// createTokenHere writes to the store, or asks the server that has it open.
func (a *app) createTokenHere(cmd *cobra.Command, configPath string, in api.TokenRequest) (made api.NewToken, err error) {
	config, err := conf.Load(configPath)
	if err != nil {
		return made, err
	}
	db, err := store.Open(config.Server.Store)
	if errors.Is(err, store.ErrInUse) {
		settings, err := api.LoadClientSettings(server.LocalSettingsPath(config))
		if err != nil {
			return made, err
		}
		client, err := api.NewClient(settings)
		if err != nil {
			return made, err
		}
		return api.CreateToken.Call(cmd.Context(), client, in)
	} else if err != nil {
		return made, err
	}
	tokens := auth.Tokens{Store: db, Config: func() *conf.Config { return config }, Now: a.now}
	made, err = tokens.Create(cmd.Context(), api.Caller{Name: auth.LocalAdmin}, in)
	return made, errors.Join(err, db.Close(), atomicfile.InheritOwner(db.Path(), filepath.Dir(db.Path())))
}

func (a *app) tokenListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the tokens, with when each expires and was last used", Args: cobra.NoArgs}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return printRows(a, cmd, *format, api.ListTokens, api.None{},
			table.Col("name", func(t api.Token) any { return t.Name }),
			table.Col("role", func(t api.Token) any { return t.Role }),
			table.Col("group", func(t api.Token) any { return t.Group }),
			table.Col("created", func(t api.Token) any { return t.Created.Local() }),
			table.Col("file", func(t api.Token) any { return t.File }),
			table.Col("created_by", func(t api.Token) any { return t.CreatedBy }),
			table.Col("expires", func(t api.Token) any { return t.Expires.Local() }),
			table.Col("last_used", func(t api.Token) any { return t.LastUsed.Local() }))
	}
	return cmd
}

func (a *app) tokenRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "revoke NAME", Short: "Revoke a token, and end the sessions that it opened", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return perform(a, cmd, api.RevokeToken, api.TokenName{Name: args[0]}, "Revoked "+args[0]+".")
		},
	}
}
