// Package members keeps the users of each group: those that the config lists, those of its Unix groups, and those whom
// its owners add. It also keeps their priorities and their default groups.
package members

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"groupshare/conf"
	"groupshare/internal/api"
)

const (
	lookupTimeout = 30 * time.Second
	// getentNotFound is also what getent reports when a directory server is down.
	getentNotFound = 2
	// nobody is the user id of the account of that name.
	nobody = 65534
)

var errNotFound = errors.New("the system does not know it, or its directory server is down")

// Resolve returns each group's users, sorted. A Unix group gives its listed members and the users whose
// primary group it is. They come from getent, so every source in nsswitch.conf counts, LDAP too.
//
// A failed look-up is an error, never an empty group: the result then lacks the groups that it affects,
// and holds the others.
func Resolve(ctx context.Context, config *conf.Config) (map[string][]string, error) {
	return resolve(ctx, config, getent)
}

// Lookup returns the entries of a system database: those for a key, or all.
type Lookup func(ctx context.Context, database string, key ...string) (string, error)

func resolve(ctx context.Context, config *conf.Config, look Lookup) (map[string][]string, error) {
	ctx, cancel := withLookupTimeout(ctx)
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
	look    Lookup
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

func usersByGID(ctx context.Context, look Lookup) (map[string][]string, error) {
	entries, err := look(ctx, "passwd")
	users := map[string][]string{}
	for line := range strings.Lines(entries) {
		if fields := strings.Split(line, ":"); len(fields) > 3 { // name:password:uid:gid:...
			users[fields[3]] = append(users[fields[3]], fields[0])
		}
	}
	return users, err
}

// uid looks one account up. Its errors are refusals of the API.
func (s *Service) uid(ctx context.Context, user string) (int, error) {
	if !conf.IsAccount(user) {
		return 0, api.Invalidf("%.60q is not a user's name", user)
	}
	ctx, cancel := withLookupTimeout(ctx)
	defer cancel()
	look := getent
	if s.Getent != nil {
		look = s.Getent
	}
	entry, err := look(ctx, "passwd", user)
	if err != nil && !errors.Is(err, errNotFound) {
		return 0, api.Errorf(http.StatusServiceUnavailable, "looking up the user %s: %v", user, err)
	}
	// getent also takes a number for a user id, and some directories ignore case.
	if fields := strings.Split(entry, ":"); len(fields) > 2 && fields[0] == user {
		if uid, err := strconv.Atoi(fields[2]); err == nil {
			return uid, nil
		}
	}
	return 0, api.NotFoundf("there is no user %q: the controller's host does not know that account, or its directory server is down", user)
}

func withLookupTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, lookupTimeout, fmt.Errorf("no answer within %s", lookupTimeout))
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
		return "", errNotFound
	}
	return "", fmt.Errorf("getent: %w: %s", err, bytes.TrimSpace(exit.Stderr))
}
