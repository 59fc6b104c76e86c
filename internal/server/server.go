// Package server is `groupshare serve`: it reads the pool, runs the cycle that joins the parts,
// and answers the API.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// Options is what a server needs. The caller closes the store after Run returns.
type Options struct {
	Config *conf.Config
	Store  *store.Store
	Pool   PoolReader
	// Members resolves each group's users. On an error it returns the groups that did resolve.
	Members func(context.Context, *conf.Config) (map[string][]string, error)
	Log     hclog.Logger
	Now     func() time.Time
	// Observe plans and shows, but tells the agents nothing.
	Observe bool
}

// Server is the controller.
type Server struct {
	store   *store.Store
	log     hclog.Logger
	now     func() time.Time
	observe bool
	started time.Time

	loaded atomic.Pointer[conf.Config]
	// reloadFault says why the last reload was refused; empty if it was not.
	reloadFault atomic.Pointer[string]
	// held is the config that waits for an admin's word, or nil.
	held        atomic.Pointer[heldConfig]
	reloading   sync.Mutex
	adopting    sync.Mutex
	certificate atomic.Pointer[tls.Certificate]

	mux *api.Mux
	// pages serves every path outside the API.
	pages  *http.ServeMux
	tokens *tokens
	agents *agents

	watcher *watcher
	members *membership
	roster  *roster
	cycles  *cycles

	directives *board[pool.Directive]
	files      *board[api.Files]

	// The features, which may call each other.
	lending   *lendingPart
	ledger    *ledgerPart
	health    *healthPart
	merit     *meritPart
	limits    *limitsPart
	dashboard *dashboardPart
	backups   *backupPart
	parts     []part
}

// New loads the server's state from the store. It neither reads the pool nor listens.
func New(o Options) (*Server, error) {
	s := &Server{
		store: o.Store, log: o.Log, now: o.Now, observe: o.Observe, started: o.Now(),
		pages: http.NewServeMux(), tokens: newTokens(), agents: newAgents(), cycles: newCycles(),
		watcher:    newWatcher(o.Pool, o.Log.Named("pool"), o.Now),
		members:    newMembership(o.Members, o.Log.Named("members"), o.Now),
		directives: newBoard[pool.Directive](), files: newBoard[api.Files](),
	}
	s.loaded.Store(o.Config)
	s.mux = api.NewMux(gate{s}, o.Log.Named("api"))
	if err := s.store.View(s.restore); err != nil {
		return nil, err
	}
	if err := s.addParts(); err != nil {
		return nil, err
	}
	if err := s.adoptFirst(o.Config); err != nil {
		return nil, err
	}
	s.coreRoutes()
	for _, p := range s.parts {
		p.routes(s.mux)
	}
	return s, nil
}

// addParts makes the features, in the order in which a cycle calls them.
func (s *Server) addParts() error {
	var faults [6]error
	s.lending, faults[0] = newLendingPart(s)
	s.ledger, faults[1] = newLedgerPart(s)
	s.health, faults[2] = newHealthPart(s)
	s.merit, faults[3] = newMeritPart(s)
	s.limits, faults[4] = newLimitsPart(s)
	s.dashboard, faults[5] = newDashboardPart(s)
	s.backups = &backupPart{Server: s}
	s.parts = []part{s.lending, s.ledger, s.health, s.merit, s.limits, s.dashboard, s.backups, configPart{s}}
	return errors.Join(faults[:]...)
}

// config returns the config in force.
func (s *Server) config() *conf.Config { return s.loaded.Load() }

// Config returns the config in force, which after New need not be that of the Options.
func (s *Server) Config() *conf.Config { return s.config() }

// Run reads the pool and runs cycles until ctx ends.
func (s *Server) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { s.keepReading(ctx) })
	running.Go(func() { s.keepResolving(ctx) })
	running.Go(func() { s.keepCycling(ctx) })
	for _, p := range s.parts {
		if w, ok := p.(worker); ok {
			running.Go(func() { w.run(ctx) })
		}
	}
	running.Wait()
}
