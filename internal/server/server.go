// Package server is `groupshare serve`. It connects the features and holds none: it runs the cycle, and serves
// their routes, the dashboard and the metrics.
package server

import (
	"context"
	"crypto/tls"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"groupshare/accounting"
	"groupshare/conf"
	"groupshare/controller/admission"
	"groupshare/controller/awards"
	"groupshare/controller/groups"
	"groupshare/controller/lending"
	"groupshare/controller/limits"
	"groupshare/controller/members"
	"groupshare/controller/plan"
	"groupshare/controller/roster"
	"groupshare/internal/api"
	"groupshare/internal/backup"
	"groupshare/internal/htcondor"
	"groupshare/internal/notice"
	"groupshare/internal/server/agents"
	"groupshare/internal/server/auth"
	"groupshare/internal/store"
	"groupshare/recovery"
)

// Options is what a server needs. The caller closes the store after the server has stopped.
type Options struct {
	Config *conf.Config
	Store  *store.Store
	Pool   roster.Pool
	// Members resolves each group's users. On an error it returns the groups that did resolve.
	Members func(context.Context, *conf.Config) (map[string][]string, error)
	// Admit tries made-up jobs against the nodes' own START.
	Admit func(context.Context, []htcondor.Probe) (*htcondor.Admission, error)
	// Labels reads an attribute of every node.
	Labels func(ctx context.Context, attribute string) (map[string]string, error)
	// Getent looks up the accounts that owners name. Nil runs the program of that name.
	Getent members.Lookup
	Log    hclog.Logger
	Now    func() time.Time
	// Observe plans and shows, but tells the agents nothing.
	Observe bool
}

// Server is the controller.
type Server struct {
	store   *store.Store
	log     hclog.Logger
	now     func() time.Time
	observe bool

	cycles      *cycles
	agents      *agents.Hub
	hosts       *agents.Hosts
	tokens      *auth.Tokens
	sessions    *auth.Sessions
	certificate atomic.Pointer[tls.Certificate]
	mux         *api.Mux
	paths       *http.ServeMux

	groups     *groups.Service
	watcher    *roster.Watcher
	roster     *roster.Roster
	admission  *admission.Service
	members    *members.Service
	lending    *lending.Service
	awards     *awards.Service
	limits     *limits.Service
	recovery   *recovery.Service
	accounting *accounting.Service
	backups    *backup.Service
	notices    *notice.Service

	// state is what the last plan left for the next. It belongs to the cycle.
	state plan.State
}

// New loads the server's state from the store. It neither reads the pool nor listens.
func New(o Options) (*Server, error) {
	s := &Server{store: o.Store, log: o.Log, now: o.Now, observe: o.Observe, cycles: newCycles(o.Store)}
	s.hosts = &agents.Hosts{Store: s.store, Config: s.config, Now: s.now, Log: s.log.Named("hosts")}
	if err := s.store.View(s.hosts.Load); err != nil {
		return nil, err
	}
	s.agents = agents.NewHub(s.hosts)
	s.tokens = &auth.Tokens{Store: s.store, Config: s.config, Now: s.now, Local: auth.NewSecret(), IsMember: s.isMember}
	s.sessions = &auth.Sessions{Store: s.store, Config: s.config, Now: s.now, Tokens: s.tokens}
	if err := s.connect(o); err != nil {
		return nil, err
	}
	s.addRoutes()
	return s, s.store.View(s.resume)
}

// connect makes the features, and gives each what it asks of the others.
func (s *Server) connect(o Options) (err error) {
	s.groups, err = groups.Open(groups.Options{
		Store: s.store, Now: s.now, Log: s.log, Cycles: s.cycles, Observe: s.observe, Steers: backup.Steers, Prepare: s.readSecrets, Labels: o.Labels,
	}, o.Config)
	if err != nil {
		return err
	}
	if s.watcher, err = roster.NewWatcher(s.store, o.Pool, s.log.Named("pool"), s.now); err != nil {
		return err
	}
	if s.roster, err = roster.Open(s.store, s.agents, s.cycles); err != nil {
		return err
	}
	s.admission = &admission.Service{Admit: o.Admit, Log: s.log.Named("pool")}
	known := recovery.Reading{Config: s.config(), Snapshot: s.roster.Snapshot(s.config())}
	if s.recovery, err = recovery.Open(recovery.Options{Store: s.store, Now: s.now, Log: s.log, Cycles: s.cycles}, known); err != nil {
		return err
	}
	ledger, err := accounting.Open(s.store, s.config, s.now)
	if err != nil {
		return err
	}
	s.members = &members.Service{
		Store: s.store, Config: s.config, Cycles: s.cycles, Report: ledger.Report, Resolve: o.Members, Getent: o.Getent, Now: s.now, Log: s.log.Named("members"),
	}
	s.lending = &lending.Service{Store: s.store, Config: s.config, Now: s.now, Cycles: s.cycles}
	s.awards = &awards.Service{Store: s.store, Config: s.config, Now: s.now, Cycles: s.cycles, Ledger: ledger}
	s.limits = &limits.Service{Now: s.now, Cycles: s.cycles}
	s.accounting = &accounting.Service{Ledger: ledger, Log: s.log, Ended: s.recovery.Observe, Awards: s.awards.DescribeAwards}
	s.backups = &backup.Service{Store: s.store, Config: s.config, Now: s.now, Log: s.log, Cycles: s.cycles, Started: s.now(), TokenNames: auth.TokenNames}
	s.notices = &notice.Service{Store: s.store, Config: s.config, Now: s.now, Log: s.log.Named("notices")}
	return nil
}

func (s *Server) config() *conf.Config { return s.groups.Config() }

// isMember reports whether a user of exactly this name is in any group.
func (s *Server) isMember(user string) bool {
	byGroup, _ := s.members.Users(s.config())
	for _, users := range byGroup {
		if slices.Contains(users, user) {
			return true
		}
	}
	return false
}

// Reload puts the config that load returns in force. If that fails, the running one stays.
func (s *Server) Reload(load func() (*conf.Config, error)) { s.groups.Reload(load) }

// LocalToken is an admin's token that lasts as long as this process.
func (s *Server) LocalToken() string { return s.tokens.Local }

// Run reads the pool and runs cycles until ctx ends. What may be slow has a goroutine of its own, so that a hung
// query, directory or disk delays no decision.
func (s *Server) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { repeat(ctx, s.now, s.cycles.readPool, s.readPool) })
	running.Go(func() { repeat(ctx, s.now, s.cycles.readMembers, s.readMembers) })
	running.Go(func() { repeat(ctx, s.now, s.cycles.wanted, s.runCycle) })
	running.Go(func() { repeat(ctx, s.now, s.cycles.keepLedger, s.keepLedger) })
	running.Go(func() { repeat(ctx, s.now, s.cycles.backUp, s.backUp) })
	running.Go(func() { s.notices.Run(ctx) })
	running.Go(func() { s.tokens.SaveUse(ctx, s.log) })
	running.Wait()
}

func (s *Server) readPool(ctx context.Context) (due time.Time) {
	config := s.config()
	due = config.Next(config.Server.Schedule, s.now())
	// These come first, so that no node is planned for without them. A silent collector is not waited for thrice.
	if last := s.watcher.Latest(); last == nil || !last.Collector().Stale {
		s.groups.ReadLabels(ctx)
		users, _ := s.members.Users(config) // until all are known, made-up ones serve
		s.admission.Refresh(ctx, s.config(), users)
	}
	s.watcher.Read(ctx, &config.Server)
	s.cycles.Wake()
	return due
}

func (s *Server) readMembers(ctx context.Context) (due time.Time) {
	config := s.config()
	s.members.Refresh(ctx, config)
	s.cycles.Wake()
	return s.now().Add(config.Server.MembersEvery.Duration)
}

func (s *Server) keepLedger(ctx context.Context) (never time.Time) {
	if c, _ := s.cycles.latest(); c != nil {
		s.accounting.Maintain(ctx, c.Snapshot.Nodes, c.seen())
	}
	return never
}

func (s *Server) backUp(ctx context.Context) (due time.Time) {
	c, _ := s.cycles.latest()
	if due = s.backups.BackUpIfDue(ctx, c == nil || c.inDoubt); due.After(s.now()) {
		return due
	}
	return time.Time{} // one that is overdue is tried again after each cycle
}
