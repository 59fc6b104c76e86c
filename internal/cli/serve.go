package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"groupshare/conf"
	"groupshare/controller/members"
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
	tools := &htcondor.Tools{Log: log.Named("htcondor"), Timeout: longestQuery}
	s, err := server.New(server.Options{
		Config: config, Store: db, Members: members.Resolve, Log: log, Now: a.now, Observe: observe,
		Pool: tools, Labels: tools.Labels, Admit: tools.Admit,
	})
	if err != nil {
		return err
	}
	stopped := make(chan error, 1)
	go func() { stopped <- s.ListenAndServe(ctx) }()
	for {
		select {
		case <-hangups:
			s.Reload(func() (*conf.Config, error) { return conf.LoadToServe(configPath) })
		case err := <-stopped:
			return err
		}
	}
}

// longestQuery only backs up server.query_timeout, which a reload can change.
const longestQuery = time.Hour
