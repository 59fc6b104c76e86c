package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sys/unix"

	"groupshare/internal/api"
)

// UserSocket is the socket, in an access point's agent directory, through which its users reach the server.
const UserSocket = "users.sock"

const (
	// connectionsPerUser keeps one user from taking all of the agent's open files.
	connectionsPerUser = 32
	userTimeout        = 5 * time.Minute
)

// Voucher passes the requests of an access point's users on to the server, and says who they are.
type Voucher struct {
	Credential *Credential
	// Connect is called for each request, so that a change of client.toml holds at once.
	Connect func() (*api.Client, error)
	Log     hclog.Logger

	mu    sync.Mutex
	peers map[net.Conn]uint32
	open  map[uint32]int
}

// Serve listens in a directory until ctx ends.
func (v *Voucher) Serve(ctx context.Context, dir string) {
	v.peers, v.open = map[net.Conn]uint32{}, map[uint32]int{}
	routes := http.NewServeMux()
	routes.HandleFunc(api.Prefix+"/", func(w http.ResponseWriter, r *http.Request) {
		if err := v.relay(w, r); err != nil {
			api.WriteError(w, err)
		}
	})
	server := &http.Server{
		Handler: routes, ConnContext: v.arrive, ConnState: v.leave, ReadTimeout: time.Minute, WriteTimeout: userTimeout, MaxHeaderBytes: 32 << 10,
		ErrorLog: v.Log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })() // the agent is ending
	retry(ctx, v.Log, "users of this access point need a token", func(func()) error {
		listener, err := listen(filepath.Join(dir, UserSocket))
		if err != nil {
			return err
		}
		return server.Serve(listener)
	})
}

// listen takes the place of an earlier agent's socket, and opens it to all.
func listen(path string) (net.Listener, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, err
	}
	// An agent that is slow to end must not remove the socket of the next.
	listener.SetUnlinkOnClose(false)
	if err := os.Chmod(path, 0o666); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

type peerKey struct{}

// arrive asks the kernel who has connected. It closes a connection that it cannot take.
func (v *Voucher) arrive(ctx context.Context, conn net.Conn) context.Context {
	uid, err := peerOf(conn.(*net.UnixConn))
	v.mu.Lock()
	defer v.mu.Unlock()
	if err != nil || v.open[uid] >= connectionsPerUser {
		_ = conn.Close() // its first read fails, which ends it
		return ctx
	}
	v.peers[conn] = uid
	v.open[uid]++
	return context.WithValue(ctx, peerKey{}, uid)
}

func (v *Voucher) leave(conn net.Conn, state http.ConnState) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if uid, counted := v.peers[conn]; counted && state == http.StateClosed {
		delete(v.peers, conn)
		v.open[uid]--
	}
}

func peerOf(conn *net.UnixConn) (uid uint32, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	var refusal error
	err = raw.Control(func(fd uintptr) { peer, refusal = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err := errors.Join(err, refusal); err != nil {
		return 0, err
	}
	return peer.Uid, nil
}

func (v *Voucher) relay(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), userTimeout)
	defer cancel()
	uid, known := ctx.Value(peerKey{}).(uint32)
	secret := v.Credential.secret.Load()
	if !known || secret == nil {
		return api.Errorf(http.StatusUnauthorized, "this access point has not joined, so it cannot vouch for you")
	}
	user, err := userOf(ctx, uid, r.Header.Get(api.UserHeader))
	if err != nil {
		return api.Errorf(http.StatusUnauthorized, "this access point cannot vouch for you: %v", err)
	}
	client, err := v.Connect()
	if err != nil {
		return err
	}
	return client.As(api.HostToken(*secret, user)).Relay(w, r.WithContext(ctx))
}

// userOf names an account. Root and the agent's own account may name any, since they can read the credential anyway.
func userOf(ctx context.Context, uid uint32, claimed string) (string, error) {
	if claimed != "" && (uid == 0 || int(uid) == os.Geteuid()) {
		return claimed, nil
	}
	// A static program sees only /etc/passwd by itself, and getent also sees LDAP.
	entry, err := exec.CommandContext(ctx, "getent", "passwd", strconv.FormatUint(uint64(uid), 10)).Output()
	name, _, _ := strings.Cut(string(entry), ":")
	if err != nil || name == "" {
		return "", fmt.Errorf("`getent passwd %d` finds no account", uid)
	}
	return name, nil
}
