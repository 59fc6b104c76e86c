package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"groupshare/conf"
	"groupshare/controller/members"
	"groupshare/internal/api"
	"groupshare/internal/atomicfile"
	"groupshare/internal/htcondor"
	"groupshare/internal/server"
	"groupshare/internal/store"
)

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "serve", Short: "Run the controller, its API and the dashboard", Args: cobra.NoArgs,
		Long: `Runs on the central manager, with the condor_* tools on PATH; it needs only to read the pool.
SIGHUP reloads the config. A bad file leaves the running one in force, and so does one that drops many groups
or nodes, until ` + "`groupshare confirm-config`" + `.`,
	}
	configPath, newLogger := configFlag(cmd), a.logFlags(cmd)
	observe := cmd.Flags().Bool("observe", false, "plan and show, but change nothing in the pool")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		log, err := newLogger(a.stderr)
		if err != nil {
			return err
		}
		return a.serve(cmd.Context(), *configPath, *observe, log)
	}
	return cmd
}

func (a *app) logFlags(cmd *cobra.Command) func(io.Writer) (hclog.Logger, error) {
	level := cmd.Flags().String("log-level", "info", "trace, debug, info, warn or error")
	asJSON := cmd.Flags().Bool("log-json", false, "log one JSON object a line")
	return func(output io.Writer) (hclog.Logger, error) {
		if hclog.LevelFromString(*level) == hclog.NoLevel {
			return nil, usagef("%q is no log level: choose trace, debug, info, warn or error", *level)
		}
		return hclog.New(&hclog.LoggerOptions{Level: hclog.LevelFromString(*level), Output: output, JSONFormat: *asJSON}), nil
	}
}

func (a *app) serve(ctx context.Context, configPath string, observe bool, log hclog.Logger) (err error) {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	config, err := conf.LoadToServe(configPath)
	if err != nil {
		return err
	}
	db, err := store.Open(config.Server.Store)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	s, err := server.New(server.Options{
		Config: config, Store: db, Members: members.Resolve, Log: log, Now: a.now, Observe: observe,
		Pool: &htcondor.Tools{Log: log.Named("htcondor"), Timeout: longestQuery},
	})
	if err != nil {
		return err
	}
	config = s.Config() // the last good one, if the file's was not taken
	listener, err := net.Listen("tcp", config.Server.Listen)
	if err != nil {
		return fmt.Errorf("server.listen: %w", err)
	}
	defer listener.Close()
	if err := writeLocalSettings(config, listener.Addr().(*net.TCPAddr), s.LocalToken()); err != nil {
		log.Warn("commands on this machine will need a token", "error", err)
	}
	defer os.Remove(localSettingsPath(config))
	log.Info("serving", "address", listener.Addr(), "store", db.Path(), "observe", observe)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.Serve(ctx, listener) })
	group.Go(func() error { s.Run(ctx); return nil })
	for {
		select {
		case <-hangups:
			s.Reload(func() (*conf.Config, error) { return conf.LoadToServe(configPath) })
		case <-ctx.Done():
			return group.Wait()
		}
	}
}

// longestQuery only backs up server.query_timeout, which a reload can change.
const longestQuery = time.Hour

// writeLocalSettings lets whoever may read the store use the commands with no token of their own.
func writeLocalSettings(config *conf.Config, address *net.TCPAddr, token string) (err error) {
	local := *address
	if local.IP.IsUnspecified() {
		local.IP = net.IPv4(127, 0, 0, 1)
	}
	settings := api.ClientSettings{URL: "http://" + local.String(), Token: token}
	if config.Server.TLSCert != "" {
		settings.URL = "https://" + local.String()
		if settings.PinnedCert, err = filepath.Abs(config.Server.TLSCert); err != nil {
			return err
		}
	}
	text, err := toml.Marshal(settings)
	if err != nil {
		return err
	}
	return atomicfile.Write(localSettingsPath(config), text, 0o600)
}
