// Package toolkit holds the users' commands for jobs. They work on an access point, also while the
// controller is down, and grant nothing: the schedd enforces the site's rules.
package toolkit

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"strings"
	"sync"
	"time"

	"groupshare/internal/htcondor"
	"groupshare/toolkit/jobsite"
)

// Options says where a Client works, and for whom.
type Options struct {
	// AgentDir is where the access point's agent keeps its files. Without them, mistakes are left to the schedd to find.
	AgentDir string
	// User is the name by which the schedd knows the caller. The default is $GROUPSHARE_USER, or else the login name.
	User string
	// Schedd names the queue. The default is this machine's.
	Schedd string
	// Warnings receives remarks that stop nothing.
	Warnings io.Writer
	Now      func() time.Time
}

// Client acts on one queue for one user.
type Client struct {
	user     string
	schedd   htcondor.Schedd
	tools    *htcondor.Tools
	warnings io.Writer
	now      func() time.Time
	// site is read only by the commands that need it.
	site func() (*jobsite.Site, error)
}

// New returns a client. It finds HTCondor's tools on PATH.
func New(o Options) *Client {
	return &Client{
		user: callerName(o.User), schedd: htcondor.Schedd{Name: o.Schedd}, now: o.Now, warnings: o.Warnings,
		// A large submission takes as long as it takes, and the user is there to interrupt it.
		tools: &htcondor.Tools{Timeout: 24 * time.Hour, Now: o.Now},
		site:  sync.OnceValues(func() (*jobsite.Site, error) { return jobsite.Load(o.AgentDir) }),
	}
}

func callerName(given string) string {
	if name := cmp.Or(given, os.Getenv("GROUPSHARE_USER"), os.Getenv("_CONDOR_SEC_CLAIMTOBE_USER")); name != "" {
		return name
	}
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	// Built without cgo, os/user does not know the accounts of a directory service.
	name, _ := exec.Command("id", "-un").Output()
	return strings.TrimSpace(string(name))
}

// On returns a client for another queue.
func (c *Client) On(schedd string) *Client {
	other := *c
	other.schedd = htcondor.Schedd{Name: schedd}
	return &other
}

// User returns the name under which the client acts.
func (c *Client) User() string { return c.user }

// siteIfKnown returns nil rather than stand in a job's way.
func (c *Client) siteIfKnown() *jobsite.Site {
	site, err := c.site()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		c.warnf("going on without the site's rules: %v", err)
	}
	return site
}

// Site returns the site's rules, as the access point's agent keeps them.
func (c *Client) Site() (*jobsite.Site, error) {
	site, err := c.site()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the site's groups and tiers are not known on this machine; is `groupshare agent` running here? %w", err)
	}
	return site, err
}

func (c *Client) warnf(format string, args ...any) {
	_, _ = fmt.Fprintf(c.warnings, "warning: "+format+"\n", args...)
}
