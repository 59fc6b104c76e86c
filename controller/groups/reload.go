// Package groups keeps the config in force. It holds back a new one that looks like a mistake, and brings the store
// into line with the groups that one adds, renames, merges or removes.
package groups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/pelletier/go-toml/v2"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/format/prose"
	"groupshare/internal/notice"
	"groupshare/internal/store"
)

var (
	// settingsTag is that by which the audit log tells when the settings change.
	settingsTag = store.Table[string]("config").At("tag")
	// confirmedTag is that of a config that an admin has confirmed, until it is in force.
	confirmedTag = store.Table[string]("config").At("confirmed")
	// lastConfig is the last file by which the pool was steered.
	lastConfig = store.Table[[]byte]("config-text").At("text")
)

// Cycles is what the service needs of the server's cycles.
type Cycles interface {
	Between(func() error) error
	Reread()
	Replan(context.Context)
}

// Options is what the service needs.
type Options struct {
	Store  *store.Store
	Now    func() time.Time
	Log    hclog.Logger
	Cycles Cycles
	// Observe says that the server tells the nodes nothing.
	Observe bool
	// Steers reports whether the store is known to be the pool's own.
	Steers func(*store.Tx) (bool, error)
	// Labels reads an attribute of every node.
	Labels func(ctx context.Context, attribute string) (map[string]string, error)
	// Prepare reads the files that a config names. use is called if the config is put in force.
	Prepare func(*conf.Config) (use func(), err error)
}

// Service holds the config in force.
type Service struct {
	Options
	config atomic.Pointer[conf.Config]
	// refusal is why the last reload was refused, if it was.
	refusal   atomic.Pointer[error]
	reloading sync.Mutex
	// shown holds the labels that the nodes showed last.
	shown atomic.Pointer[map[string]string]
}

// Open puts a config in force. It falls back on the last one that was, so that a restart lets through no mistake
// that a reload would stop.
func Open(o Options, config *conf.Config) (*Service, error) {
	s := &Service{Options: o}
	s.refusal.Store(new(error))
	s.shown.Store(new(map[string]string))
	refusal := s.adopt(config)
	held, isHeld := errors.AsType[*heldConfig](refusal)
	if !isHeld && !errors.As(refusal, new(unfitConfig)) {
		return s, refusal
	}
	text, err := store.Read(s.Store, lastConfig.Get)
	switch {
	case err != nil:
		return nil, err
	case text == nil && isHeld:
		return nil, fmt.Errorf("the config: %s. Start once with the file as it was; if you mean the change, make it then and reload", held.Changes)
	case text == nil:
		return nil, fmt.Errorf("the config: %w", refusal)
	}
	last, err := conf.Parse("the last config in force", text)
	if err == nil {
		last.Server.Store = config.Server.Store
		err = s.adopt(last)
	}
	if err != nil {
		return nil, fmt.Errorf("the config: %w; and the one before it cannot be used: %w", refusal, err)
	}
	s.noteReload(refusal)
	return s, nil
}

// Config returns the config in force.
func (s *Service) Config() *conf.Config { return s.config.Load() }

// Routes adds the routes by which an admin confirms a config, or a node's new owner.
func (s *Service) Routes(mux *api.Mux) {
	api.Handle(mux, api.ConfirmConfig, s.confirm)
	api.Handle(mux, api.ConfirmOwner, s.confirmOwner)
}

// Held returns the config that waits for an admin's word, or nil.
func (s *Service) Held() *api.HeldConfig {
	if held, isHeld := errors.AsType[*heldConfig](*s.refusal.Load()); isHeld {
		return &held.HeldConfig
	}
	return nil
}

// ReloadWarnings says so if the last reload was refused.
func (s *Service) ReloadWarnings() []api.Warning {
	if refusal := *s.refusal.Load(); refusal != nil {
		return []api.Warning{api.Warnf("", "the config was not reloaded, and the one before it is in force: %v", refusal)}
	}
	return nil
}

// Reload puts the config that load returns in force. If that fails, the running one stays.
func (s *Service) Reload(load func() (*conf.Config, error)) {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	config, err := load()
	if err == nil {
		err = s.adopt(config)
	}
	s.noteReload(err)
}

func (s *Service) noteReload(refusal error) {
	if refusal != nil {
		s.Log.Error("the config was not reloaded; the running one stays", "error", refusal)
	} else {
		s.Log.Info("reloaded the config")
	}
	before := s.Held()
	s.refusal.Store(&refusal)
	if held, isHeld := errors.AsType[*heldConfig](refusal); isHeld && (before == nil || before.Tag != held.Tag) {
		if err := s.Store.Update(func(tx *store.Tx) error { return s.announceHeld(tx, held) }); err != nil {
			s.Log.Error("cannot tell the admins of the config that waits", "error", err)
		}
	}
	s.Cycles.Reread()
}

func (s *Service) announceHeld(tx *store.Tx, held *heldConfig) error {
	err := tx.Audit(store.Event{Time: s.Now(), Who: store.ConfigFile, Action: "config-hold", Detail: held.Tag + ": " + held.Changes})
	if err != nil {
		return err
	}
	return notice.Queue(tx, s.Config(), s.Now(), notice.Notice{
		Admins: true, Subject: "the new config waits for your word", Body: prose.Wrap("The config before it stays in force, since " + held.Error() + "."),
	})
}

func (s *Service) confirm(ctx context.Context, caller api.Caller, in api.ConfigConfirmation) (api.None, error) {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	held, isHeld := errors.AsType[*heldConfig](*s.refusal.Load())
	if !isHeld {
		return api.None{}, api.Conflictf("no config waits to be confirmed")
	} else if held.Tag != in.Tag {
		return api.None{}, api.Conflictf("the config that waits is not %q: %v", in.Tag, held)
	}
	err := s.Store.Update(func(tx *store.Tx) error {
		if err := confirmedTag.Put(tx, held.Tag); err != nil {
			return err
		}
		return tx.Audit(store.Event{Time: s.Now(), Who: caller.Name, Action: "config-confirm", Detail: held.Tag + ": " + held.Changes, Why: in.Why})
	})
	if err != nil {
		return api.None{}, err
	}
	err = s.adopt(held.config)
	s.noteReload(err)
	s.Cycles.Replan(ctx)
	if err != nil {
		return api.None{}, api.Conflictf("the config is confirmed, but not yet in force: %v", err)
	}
	return api.None{}, nil
}

// adopt brings the store into line with a config's groups, and puts the config in force.
func (s *Service) adopt(written *conf.Config) error {
	if err := s.needsRestart(written); err != nil {
		return err
	}
	use, err := s.Prepare(written)
	if err != nil {
		return err
	}
	// A node that goes from a list of names to a label must not be without an owner in between. A start need not
	// wait for the collector, since the labels are read before the first cycle.
	var shown map[string]string
	if s.Config() != nil {
		shown = s.askLabels(context.Background(), written)
	}
	return s.putInForce(func(tx *store.Tx) (*conf.Config, error) { return s.follow(tx, written, shown) }, func() {
		use()
		s.shown.Store(&shown)
	})
}

func (s *Service) needsRestart(next *conf.Config) error {
	if running := cmp.Or(s.Config(), next).Server; running.Listen != next.Server.Listen || running.Store != next.Server.Store ||
		(running.TLSCert == "") != (next.Server.TLSCert == "") {
		return errors.New("server.listen, server.store and turning TLS on or off need a restart")
	}
	return nil
}

// putInForce lets no cycle and no decision see the new names in the store with the old config, or the reverse.
func (s *Service) putInForce(change func(*store.Tx) (*conf.Config, error), use func()) error {
	return s.Cycles.Between(func() error {
		config, err := store.Change(s.Store, change)
		if err != nil {
			return err
		}
		use()
		s.config.Store(config)
		return nil
	})
}

func (s *Service) auditSettings(tx *store.Tx, config *conf.Config) error {
	text, err := toml.Marshal(config)
	if err != nil {
		return err
	}
	tag := api.TagOf(string(text))
	if last, err := settingsTag.Get(tx); err != nil || last == tag {
		return err
	}
	if err := settingsTag.Put(tx, tag); err != nil {
		return err
	}
	detail := fmt.Sprintf("settings %s: %s, minimum share %d%%, enforce %t", tag, prose.Count(len(config.Groups), "group"), config.Site.MinimumShare, config.Site.Enforce)
	return tx.Audit(store.Event{Time: s.Now(), Who: store.ConfigFile, Action: "config", Detail: detail})
}
