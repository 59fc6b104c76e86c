package cli

import (
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/atomicfile"
	"groupshare/internal/format/table"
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
		Example: "  groupshare token create ann --role owner --group bes",
	}
	cmd.Flags().StringVar((*string)(&in.Role), "role", "", "admin, owner, monitor, agent or viewer")
	cmd.Flags().StringVar(&in.Group, "group", "", "the group of an owner's token")
	configPath := configFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if !in.Role.Valid() {
			return usagef("--role must be one of %v", api.TokenRoles())
		}
		if in.Role == api.Owner && in.Group == "" {
			return usagef("an owner's token needs --group")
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
	cmd := &cobra.Command{Use: "list", Short: "List the tokens, without their secrets", Args: cobra.NoArgs}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return printRows(a, cmd, *format, api.ListTokens, api.None{},
			table.Col("name", func(t api.Token) any { return t.Name }),
			table.Col("role", func(t api.Token) any { return t.Role }),
			table.Col("group", func(t api.Token) any { return t.Group }),
			table.Col("created", func(t api.Token) any { return t.Created.Local() }),
			table.Col("file", func(t api.Token) any { return t.File }))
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
