package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/format/table"
	"groupshare/internal/server"
)

const (
	defaultConfig       = "/etc/groupshare/groupshare.toml"
	defaultClientConfig = "/etc/groupshare/client.toml"
	defaultAgentDir     = "/var/lib/groupshare-agent"
	defaultURL          = "http://127.0.0.1:9680"
)

// connectionFlags are how the command line names the server. A token has no flag, since ps would show it.
type connectionFlags struct{ url, tokenFile, caFile, clientConfig string }

func (f *connectionFlags) register(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&f.url, "server", "", "the server's `URL` (or GROUPSHARE_URL)")
	flags.StringVar(&f.tokenFile, "token-file", "", "a `FILE` that holds the token (or the token itself in GROUPSHARE_TOKEN)")
	flags.StringVar(&f.caFile, "ca-file", "", "a `FILE` of certificates to trust for the server")
	flags.StringVar(&f.clientConfig, "client-config", "", "a client.toml `FILE` with these settings (or GROUPSHARE_CLIENT_CONFIG)")
}

// connect returns the connection to the server.
func (a *app) connect() (api.Conn, error) {
	return a.connectFor(envOr("GROUPSHARE_CONFIG", defaultConfig))
}

// connectFor is connect for a command that was given the site's config.
func (a *app) connectFor(configPath string) (api.Conn, error) {
	settings, err := a.personalSettings(configPath)
	if err != nil {
		return nil, err
	}
	return a.newConn(settings)
}

// call makes one request for a command.
func call[In, Out any](a *app, cmd *cobra.Command, endpoint api.Endpoint[In, Out], in In) (out Out, err error) {
	conn, err := a.connect()
	if err != nil {
		return out, err
	}
	return endpoint.Call(cmd.Context(), conn, in)
}

// perform makes one request that has no answer, and says that it is done.
func perform[In any](a *app, cmd *cobra.Command, endpoint api.Endpoint[In, api.None], in In, done string) error {
	if _, err := call(a, cmd, endpoint, in); err != nil {
		return err
	}
	a.notef("%s", done)
	return nil
}

// printRows makes one request for a command, and prints the rows of the answer.
func printRows[In, Row any](a *app, cmd *cobra.Command, format table.Format, endpoint api.Endpoint[In, []Row], in In, columns ...table.Column[Row]) error {
	rows, err := call(a, cmd, endpoint, in)
	if err != nil {
		return err
	}
	return table.Write(a.stdout, format, rows, columns...)
}

// clientSettings lets flags win over the environment, and that over the files.
func (a *app) clientSettings(configPath string) (api.ClientSettings, error) {
	settings, err := a.clientFile()
	if err != nil {
		return settings, err
	}
	url := cmp.Or(a.connection.url, os.Getenv("GROUPSHARE_URL"))
	switch token := os.Getenv("GROUPSHARE_TOKEN"); {
	case a.connection.tokenFile != "":
		settings.Token, settings.TokenFile, settings.TokenOptional = "", a.connection.tokenFile, false
	case token != "":
		settings.Token = token
	case url != "" && settings.URL != "" && url != settings.URL:
		// The file's token is for the file's server.
		settings.Token, settings.TokenFile = "", ""
	case url == "" && a.connection.clientConfig == "" && os.Getenv("GROUPSHARE_CLIENT_CONFIG") == "":
		if local, err := localSettings(configPath); err == nil {
			return local, nil
		}
	}
	settings.URL = cmp.Or(url, settings.URL, defaultURL)
	settings.CAFile = cmp.Or(a.connection.caFile, settings.CAFile)
	return settings, nil
}

// clientFile reads the client.toml that was named, or else the user's own laid over the machine's.
func (a *app) clientFile() (api.ClientSettings, error) {
	if path := cmp.Or(a.connection.clientConfig, os.Getenv("GROUPSHARE_CLIENT_CONFIG")); path != "" {
		settings, err := api.LoadClientSettings(path)
		settings.TokenOptional = true
		return settings, err
	}
	machine, err := optionalSettings(defaultClientConfig)
	if err != nil {
		return machine, err
	}
	machine.TokenOptional = true
	home, err := os.UserConfigDir()
	if err != nil {
		return machine, nil //nolint:nilerr // a daemon's job has no home, and so no file of its own
	}
	own, err := optionalSettings(filepath.Join(home, "groupshare", "client.toml"))
	if own.URL == "" && own.Token == "" && own.TokenFile == "" {
		own.Token, own.TokenFile, own.TokenOptional = machine.Token, machine.TokenFile, true
	}
	own.URL, own.CAFile, own.AgentDir = cmp.Or(own.URL, machine.URL), cmp.Or(own.CAFile, machine.CAFile), cmp.Or(own.AgentDir, machine.AgentDir)
	return own, err
}

func optionalSettings(path string) (api.ClientSettings, error) {
	settings, err := api.LoadClientSettings(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		err = nil
	}
	return settings, err
}

// localSettings reads what a running server leaves beside its store, for whoever may read the store anyway.
func localSettings(configPath string) (api.ClientSettings, error) {
	config, err := conf.Load(configPath)
	if err != nil {
		return api.ClientSettings{}, err
	}
	return api.LoadClientSettings(server.LocalSettingsPath(config))
}

// agentDir returns where the access point's agent keeps its files.
func (a *app) agentDir() string {
	if dir := os.Getenv("GROUPSHARE_AGENT_DIR"); dir != "" {
		return dir
	}
	settings, err := a.clientFile()
	if err != nil {
		a.notef("groupshare: %v", err)
	}
	return cmp.Or(settings.AgentDir, defaultAgentDir)
}

func envOr(name, fallback string) string { return cmp.Or(os.Getenv(name), fallback) }
