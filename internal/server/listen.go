package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/sync/errgroup"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/atomicfile"
)

const (
	maxHeaderBytes = 32 << 10
	shutdownGrace  = 10 * time.Second
)

// readSecrets reads the files of secrets that a config names. They replace the last once use is called.
func (s *Server) readSecrets(config *conf.Config) (use func(), err error) {
	useTokens, err := s.tokens.Provision(config)
	if err != nil {
		return nil, err
	}
	useProvider, err := s.sessions.Provision(config)
	if err != nil {
		return nil, err
	}
	useSignIn := func() {
		useTokens()
		useProvider()
	}
	if config.Server.TLSCert == "" {
		return useSignIn, nil
	}
	certificate, err := tls.LoadX509KeyPair(config.Server.TLSCert, config.Server.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("server.tls_cert and tls_key: %w", err)
	}
	return func() {
		useSignIn()
		s.certificate.Store(&certificate)
	}, nil
}

// ListenAndServe is Run, and answers at the config's address, with TLS if it has a certificate.
func (s *Server) ListenAndServe(ctx context.Context) error {
	config := s.config()
	listener, err := net.Listen("tcp", config.Server.Listen)
	if err != nil {
		return fmt.Errorf("server.listen: %w", err)
	}
	defer listener.Close()
	if err := writeLocalSettings(config, listener.Addr().(*net.TCPAddr), s.LocalToken()); err != nil {
		s.log.Warn("commands on this machine will need a token", "error", err)
	}
	defer os.Remove(LocalSettingsPath(config))
	s.log.Info("serving", "address", listener.Addr(), "store", s.store.Path(), "observe", s.observe)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.serve(ctx, listener) })
	s.Run(ctx)
	return group.Wait()
}

func (s *Server) serve(ctx context.Context, listener net.Listener) error {
	web := &http.Server{
		Handler:           s,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          s.log.Named("http").StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
		TLSConfig:         &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.certificate.Load(), nil }},
	}
	failed := make(chan error, 1)
	go func() {
		if s.certificate.Load() == nil {
			failed <- web.Serve(listener)
		} else {
			failed <- web.ServeTLS(listener, "", "")
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if err := web.Shutdown(grace); err != nil {
		s.log.Warn("cut off requests that were still open", "error", errors.Join(err, web.Close()))
	}
	return nil
}

// LocalSettingsPath is where a running server leaves a client.toml, for whoever may read the store anyway.
func LocalSettingsPath(config *conf.Config) string { return config.Server.Store + ".client.toml" }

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
	return atomicfile.Write(LocalSettingsPath(config), text, 0o600)
}
