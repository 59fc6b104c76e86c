package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"groupshare/internal/api"
	"groupshare/internal/atomicfile"
)

// CredentialFile is where an agent keeps its credential. It has the host's name, so that a cloned disk makes a new one.
func CredentialFile(dir, kind, host string) string {
	return filepath.Join(dir, kind+"-"+strings.ToLower(host)+".credential")
}

// Credential is the secret by which the server knows one host's agent. The agent makes it, and has it on disk before
// it joins with the shared token, so neither a crash nor a lost answer can lock the host out.
type Credential struct {
	Kind, Host string
	// File keeps the secret. With none, it lasts as long as this value.
	File string
	Log  hclog.Logger

	secret atomic.Pointer[string]
	joined atomic.Bool

	// joining is held for a whole attempt.
	joining sync.Mutex
	logged  string
}

// Over returns a connection that joins with the client's token when it must, and otherwise sends the credential.
func (c *Credential) Over(client *api.Client) api.Conn { return hostConn{c, client} }

type hostConn struct {
	*Credential
	shared *api.Client
}

func (c hostConn) Do(ctx context.Context, route *api.Route, in, out any) error {
	hadJoined, refusal := c.joined.Load(), c.join(ctx)
	if refusal != nil && !mayGoOn(refusal) {
		return refusal
	}
	// The host may have joined before, and then needs the shared token no more.
	if secret := c.secret.Load(); secret != nil {
		err := c.shared.As(api.HostToken(*secret, "")).Do(ctx, route, in, out)
		if api.StatusOf(err) != http.StatusUnauthorized {
			c.joined.CompareAndSwap(false, err == nil)
			return err
		}
		if c.joined.Store(false); hadJoined {
			return c.Do(ctx, route, in, out)
		} else if refusal == nil {
			return err
		}
	}
	// A full disk at either end, or an upgrade that is under way, must not keep a host from its news.
	return c.shared.Do(ctx, route, in, out)
}

// mayGoOn reports whether a request can succeed although joining has failed.
func mayGoOn(err error) bool {
	if refusal, answered := errors.AsType[*api.Error](err); answered {
		return refusal.Status != http.StatusConflict && refusal.Status != http.StatusGone
	}
	return errors.Is(err, errUnsaved) || errors.Is(err, api.ErrNoTokenFile)
}

func (c hostConn) join(ctx context.Context) error {
	c.joining.Lock()
	defer c.joining.Unlock()
	if c.joined.Load() {
		return nil
	}
	err := c.load()
	if err == nil {
		_, err = api.JoinHost.Call(ctx, c.shared, api.Join{Kind: c.Kind, Host: c.Host, Credential: *c.secret.Load()})
	}
	if c.joined.Store(err == nil); api.StatusOf(err) == http.StatusGone {
		return errors.Join(err, c.renew())
	}
	if mayGoOn(err) && err.Error() != c.logged {
		c.logged = err.Error()
		c.Log.Warn("cannot join", "error", err)
	}
	return err
}

var errUnsaved = errors.New("cannot keep this host's credential")

// load reads the file at each attempt, so that an admin can put one there while the agent runs.
func (c *Credential) load() error {
	if c.File == "" && c.secret.Load() != nil {
		return nil
	}
	secret, err := api.ReadTokenFile(c.File)
	if errors.Is(err, fs.ErrNotExist) {
		return c.renew()
	} else if err != nil {
		return fmt.Errorf("%w: %w", errUnsaved, err)
	}
	c.secret.Store(&secret)
	return nil
}

func (c *Credential) renew() error {
	secret := rand.Text()
	if c.File != "" {
		err := os.MkdirAll(filepath.Dir(c.File), 0o755)
		if err == nil {
			err = atomicfile.Write(c.File, []byte(secret+"\n"), 0o600)
		}
		if err != nil {
			// The cause names a temporary file, which would make each attempt a new fault to the log.
			return fmt.Errorf("%w in %s: %w", errUnsaved, c.File, rootCause(err))
		}
	}
	c.secret.Store(&secret)
	return nil
}

func rootCause(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
