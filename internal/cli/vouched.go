package cli

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"groupshare/internal/agent"
	"groupshare/internal/api"
)

// newConn connects as the settings say. On an access point, the agent vouches for a user who has no token.
func (a *app) newConn(settings api.ClientSettings) (api.Conn, error) {
	direct, err := api.NewClient(settings)
	if err != nil {
		return nil, err
	}
	// The agent knows only the server that this machine's file names.
	file, err := a.clientFile()
	if err != nil || file.URL != "" && file.URL != settings.URL || file.URL == "" && settings.URL != defaultURL {
		return direct, nil //nolint:nilerr // the settings were made without that file
	}
	socket := filepath.Join(a.agentDir(), agent.UserSocket)
	if _, err := os.Stat(socket); err != nil {
		return direct, nil //nolint:nilerr // this is no access point
	}
	vouched := api.NewSocketClient(socket, os.Getenv("GROUPSHARE_USER"))
	switch {
	case !settings.HasToken():
		return either{vouched, direct, func(err error) bool {
			_, noAgent := errors.AsType[*net.OpError](err)
			return noAgent || api.StatusOf(err) == http.StatusUnauthorized
		}}, nil
	case settings.Token == "" && settings.TokenOptional:
		// Root can read the machine's token, but that is usually the agent's, which serves only to join.
		return either{direct, vouched, func(err error) bool { return api.StatusOf(err) == http.StatusForbidden }}, nil
	}
	return direct, nil
}

// either tries a second connection after some failures of the first.
type either struct {
	first, second api.Conn
	givesWay      func(error) bool
}

func (e either) Do(ctx context.Context, route *api.Route, in, out any) error {
	first := e.first.Do(ctx, route, in, out)
	if first == nil || !e.givesWay(first) {
		return first
	}
	second := e.second.Do(ctx, route, in, out)
	if _, answered := errors.AsType[*api.Error](first); answered && second != nil && e.givesWay(second) {
		return first
	}
	return second
}
