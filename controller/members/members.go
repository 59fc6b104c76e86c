// Package members finds the users of each group: those that the config lists, and those of its Unix groups.
package members

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"groupshare/conf"
)

const (
	lookupTimeout = 30 * time.Second
	// getentNotFound is also what getent reports when a directory server is down.
	getentNotFound = 2
)

// Resolve returns each group's users, sorted. A Unix group gives its listed members and the users whose
// primary group it is. They come from getent, so every source in nsswitch.conf counts, LDAP too.
//
// A failed look-up is an error, never an empty group: the result then lacks the groups that it affects,
// and holds the others.
func Resolve(ctx context.Context, config *conf.Config) (map[string][]string, error) {
	return resolve(ctx, config, getent)
}

// lookup returns the entries of a system database: those for a key, or all.
type lookup func(ctx context.Context, database string, key ...string) (string, error)

func resolve(ctx context.Context, config *conf.Config, look lookup) (map[string][]string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, lookupTimeout, fmt.Errorf("no answer within %s", lookupTimeout))
	defer cancel()
	system := directory{look: look, primary: sync.OnceValues(func() (map[string][]string, error) { return usersByGID(ctx, look) })}

	resolved := map[string][]string{}
	var failures []error
	for _, name := range config.GroupNames() {
		users, err := system.members(ctx, config.Groups[name])
		if err != nil {
			failures = append(failures, fmt.Errorf("members of %s: %w", name, err))
			continue
		}
		resolved[name] = users
	}
	return resolved, errors.Join(failures...)
}

type directory struct {
	look    lookup
	primary func() (map[string][]string, error)
}

func (d directory) members(ctx context.Context, group *conf.Group) ([]string, error) {
	users := append([]string{}, group.Members...)
	for _, unixGroup := range group.UnixGroups {
		entry, err := d.look(ctx, "group", unixGroup)
		if err != nil {
			return nil, fmt.Errorf("looking up the Unix group %q: %w", unixGroup, err)
		}
		fields := strings.Split(strings.TrimSpace(entry), ":") // name:password:gid:user,user
		if len(fields) != 4 {
			return nil, fmt.Errorf("looking up the Unix group %q: %.80q is not a group's entry", unixGroup, entry)
		}
		primary, err := d.primary()
		if err != nil {
			return nil, fmt.Errorf("listing the users: %w", err)
		}
		users = slices.Concat(users, primary[fields[2]], strings.FieldsFunc(fields[3], func(r rune) bool { return r == ',' }))
	}
	slices.Sort(users)
	return slices.Compact(users), nil
}

func usersByGID(ctx context.Context, look lookup) (map[string][]string, error) {
	entries, err := look(ctx, "passwd")
	users := map[string][]string{}
	for line := range strings.Lines(entries) {
		if fields := strings.Split(line, ":"); len(fields) > 3 { // name:password:uid:gid:...
			users[fields[3]] = append(users[fields[3]], fields[0])
		}
	}
	return users, err
}

func getent(ctx context.Context, database string, key ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "getent", append([]string{database}, key...)...)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	var exit *exec.ExitError
	switch {
	case err == nil:
		return string(out), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case !errors.As(err, &exit):
		return "", err
	case exit.ExitCode() == getentNotFound:
		return "", errors.New("the system does not know it, or its directory server is down")
	}
	return "", fmt.Errorf("getent: %w: %s", err, bytes.TrimSpace(exit.Stderr))
}
