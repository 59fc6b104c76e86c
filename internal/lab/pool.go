// Package lab runs a real, throw-away HTCondor pool on loopback, for the tests and the demo.
//
// As at a real site, each host has its own condor_master and its own config. Everything runs
// unprivileged, since as root HTCondor tunes the kernel and takes over cgroups.
package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// Role is what a host does in the pool.
type Role string

// The roles.
const (
	Manager Role = "manager" // collector and negotiator
	Access  Role = "access"  // a schedd
	Execute Role = "execute" // a startd
)

// Spec describes a pool.
type Spec struct {
	// Release is the folder of an unpacked HTCondor. The default is $GROUPSHARE_TEST_HTCONDOR,
	// or else the HTCondor on PATH.
	Release string
	// Dir holds the pool's files. The default is a temporary folder that Close removes.
	Dir string
	// Schedds names the access points. The default is one, "ap1".
	Schedds []string
	Nodes   []Node
	// Config is the site's own HTCondor config for each role.
	Config map[Role]string
	// Tokens authenticates everyone by IDTOKENS, and lets only Admin and the daemons administer.
	// Without it, clients are believed to be who they say.
	Tokens bool
}

// Node describes an execute node. Its hardware is pretended.
type Node struct {
	Name     string
	CPUs     int // default 4
	MemoryMB int // default 4000 for each core
	GPUs     int
	// Static gives one fixed slot for each core, in place of one partitionable slot.
	Static bool
	// Config follows the config of the role.
	Config string
}

// Pool is a set of hosts. Its tools run on the first access point.
type Pool struct {
	Tools
	// Dir holds all the pool's files. Work is a folder in it where anyone may write, and where tools run.
	Dir, Work string
	// Collector is the collector's HOST:PORT.
	Collector string
	// Hosts lists the manager, named "manager", then the access points, then the nodes.
	Hosts []*Host

	release   release
	account   *syscall.Credential // nil unless we are root
	tokens    bool
	port      *Port
	temporary bool
}

// Start lays a pool out and starts it. The caller must Close it.
func Start(ctx context.Context, spec Spec) (*Pool, error) {
	p, err := New(spec)
	if err != nil {
		return nil, err
	}
	if err := p.Start(ctx); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// New lays a pool out, so that the caller can add files and config before it starts. The caller must Close it.
func New(spec Spec) (*Pool, error) {
	release, err := findRelease(cmp.Or(spec.Release, os.Getenv("GROUPSHARE_TEST_HTCONDOR")))
	if err != nil {
		return nil, err
	}
	p := &Pool{release: release, tokens: spec.Tokens}
	if p.account, err = unprivileged(); err != nil {
		return nil, err
	}
	if p.port, err = ReservePort(); err != nil {
		return nil, err
	}
	p.Collector = p.port.Address
	if err := p.layOut(spec); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *Pool) layOut(spec Spec) (err error) {
	if p.temporary = spec.Dir == ""; p.temporary {
		p.Dir, err = os.MkdirTemp("", "lab")
	} else {
		p.Dir, err = filepath.Abs(spec.Dir)
	}
	if err != nil {
		return err
	}
	p.Work = filepath.Join(p.Dir, "work")
	if err := p.MakeDir(p.Dir); err != nil {
		return err
	}
	if err := p.MakeDir(p.Work); err != nil {
		return err
	}
	if err := os.Chmod(p.Work, 0o777); err != nil {
		return err
	}
	if err := p.makeSigningKey(); err != nil {
		return err
	}

	faults := []error{p.addHost("manager", Manager, managerConfig, spec.Config[Manager])}
	if len(spec.Schedds) == 0 {
		spec.Schedds = []string{"ap1"}
	}
	for _, name := range spec.Schedds {
		faults = append(faults, p.addHost(name, Access, accessConfig, spec.Config[Access]))
	}
	for _, n := range spec.Nodes {
		faults = append(faults, p.addHost(n.Name, Execute, n.config(), spec.Config[Execute]+"\n"+n.Config))
	}
	p.Tools = p.Hosts[1].Tools
	return errors.Join(faults...)
}

// Host returns the host of that name, and panics if the pool has none.
func (p *Pool) Host(name string) *Host {
	i := slices.IndexFunc(p.Hosts, func(h *Host) bool { return h.Name == name })
	if i < 0 {
		panic(fmt.Sprintf("lab: no host %q", name))
	}
	return p.Hosts[i]
}

// Configure calls Host.Configure on every host of a role.
func (p *Pool) Configure(role Role, file, text string) error {
	for _, h := range p.Hosts {
		if h.Role != role {
			continue
		}
		if err := h.Configure(file, text); err != nil {
			return err
		}
	}
	return nil
}

// Start starts every host, and returns once the collector knows them all.
func (p *Pool) Start(ctx context.Context) error {
	if err := p.IssueToken(ctx, Admin); err != nil {
		return err
	}
	if err := p.Hosts[0].Start(ctx); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, h := range p.Hosts[1:] {
		group.Go(func() error { return h.Start(ctx) })
	}
	return group.Wait()
}

// Close ends every process of the pool, jobs included. If the caller dies first, the pool shuts itself down.
func (p *Pool) Close() error {
	var faults []error
	for _, h := range p.Hosts {
		faults = append(faults, h.Kill())
	}
	p.port.Release()
	if p.temporary {
		faults = append(faults, os.RemoveAll(p.Dir))
	}
	return errors.Join(faults...)
}

// MakeDir makes a folder that belongs to the account that the pool runs as.
func (p *Pool) MakeDir(path string) error {
	if err := os.MkdirAll(path, 0o755); err != nil {
		return err
	}
	if err := os.Chmod(path, 0o755); err != nil {
		return err
	}
	return p.own(path)
}

// WriteFile replaces a file in one step, with one that belongs to the account that the pool runs as.
func (p *Pool) WriteFile(path, text string, mode os.FileMode) error {
	// A child forked meanwhile would hold the file open, and so keep a script from being run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	f, err := os.CreateTemp(p.Dir, ".new")
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	if err := errors.Join(err, f.Chmod(mode), f.Close(), p.own(f.Name())); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

func (p *Pool) own(path string) error {
	if p.account == nil {
		return nil
	}
	return os.Chown(path, int(p.account.Uid), int(p.account.Gid))
}
