package hook

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/atomicfile"
)

// hooks are the routes of the monitors that tell of each change only once, by their kind.
var hooks = map[string]api.Hook{"nagios": api.NagiosHook, "icinga": api.IcingaHook}

// Message is a finding with its address.
type Message struct {
	Kind    string  `json:"kind"`
	Sender  string  `json:"sender,omitempty"`
	Finding Finding `json:"finding"`
}

// Spool keeps messages on the monitor's disk until the server has taken them. Processes may share it.
type Spool struct{ dir string }

// OpenSpool returns this user's spool for a server, in a directory that outlasts a reboot.
func OpenSpool(server api.ClientSettings) (Spool, error) {
	name := fmt.Sprintf("groupshare-hook-%d-%.6x", os.Getuid(), sha256.Sum256([]byte(server.URL+" "+server.TokenFile)))
	dir := filepath.Join(cmp.Or(os.Getenv("TMPDIR"), "/var/tmp"), name)
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return Spool{}, err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return Spool{}, err
	}
	// Whoever can write there can take nodes out with our token.
	if !info.IsDir() || info.Mode().Perm() != 0o700 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
		return Spool{}, fmt.Errorf("%s is not a directory of this user alone", dir)
	}
	return Spool{dir}, nil
}

// Keep stores a message, and returns its file.
func (s Spool) Keep(m Message) (string, error) {
	data, err := json.Marshal(m)
	if err != nil {
		return "", err
	}
	file := filepath.Join(s.dir, fmt.Sprintf("%019d-%.8s.json", m.Finding.Time.UnixNano(), rand.Text()))
	return file, atomicfile.Write(file, data, 0o600)
}

// Waiting returns the files of the messages that are kept, oldest first.
func (s Spool) Waiting() (files []string) {
	entries, _ := os.ReadDir(s.dir) // a spool that is gone holds nothing
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".json") {
			files = append(files, filepath.Join(s.dir, name))
		}
	}
	return files
}

// Send delivers a message, and removes its file, if it has one, unless another try may fare better.
func (m Message) Send(ctx context.Context, conn api.Conn, file string, timeout time.Duration) (api.HookReceipt, error) {
	receipt, err := m.Finding.Send(ctx, conn, hooks[m.Kind], m.Sender, timeout)
	if err == nil || refused(err) {
		_ = os.Remove(file) // another process may have, and a message that is sent again changes nothing
	}
	return receipt, err
}

// refused reports whether the server finds fault with the message itself.
func refused(err error) bool {
	return api.StatusOf(err) == http.StatusBadRequest || api.StatusOf(err) == http.StatusRequestEntityTooLarge
}

// Deliver sends what is kept, until nothing is or ctx ends. It returns at once if another process is at it.
func (s Spool) Deliver(ctx context.Context, conn api.Conn) error {
	// The list is read again without the lock, for a message whose own process found the lock taken.
	for len(s.Waiting()) > 0 {
		if err := s.deliverAlone(ctx, conn); errors.Is(err, syscall.EWOULDBLOCK) {
			return nil
		} else if err != nil && (!errors.Is(err, ErrGaveUp) || ctx.Err() != nil) {
			return err
		}
	}
	return nil
}

func (s Spool) deliverAlone(ctx context.Context, conn api.Conn) error {
	lock, err := os.Open(s.dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return err
	}
	for _, file := range s.Waiting() {
		data, err := os.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		var m Message
		if json.Unmarshal(data, &m) != nil || hooks[m.Kind].Route == nil {
			err = os.Rename(file, file+".damaged") // it must not hold up the rest
		} else {
			_, err = m.Send(ctx, conn, file, 20*time.Second)
		}
		if err != nil && !refused(err) {
			return err
		}
	}
	return nil
}
