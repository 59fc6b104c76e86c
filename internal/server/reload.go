package server

import (
	"context"
	"errors"
	"fmt"

	"github.com/pelletier/go-toml/v2"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/format/prose"
	"groupshare/internal/notice"
	"groupshare/internal/store"
)

var (
	storedConfig = store.Table[string]("config")
	// lastConfig holds, at textKey, the last file by which the pool was steered.
	lastConfig = store.Table[[]byte]("config-text")
)

const textKey = "text"

// The keys of storedConfig.
const (
	// settingsKey has the tag of the settings, by which the audit log tells when they change.
	settingsKey = "tag"
	// confirmedKey has the tag of a config that an admin has confirmed, until it is in force.
	confirmedKey = "confirmed"
)

// unfitConfig refuses a config that is valid, but cannot follow the one before it.
type unfitConfig struct{ error }

// heldConfig refuses a config until an admin confirms it.
type heldConfig struct {
	api.HeldConfig
	config *conf.Config
}

func (h *heldConfig) Error() string {
	return fmt.Sprintf("%s. If that is a slip, mend the file and reload; if you mean it, run `groupshare confirm-config %s`", h.Changes, h.Tag)
}

// configPart takes an admin's word for a config, and tells of edits that had no effect.
type configPart struct{ *Server }

func (p configPart) routes(mux *api.Mux) { api.Handle(mux, api.ConfirmConfig, p.confirm) }

func (p configPart) prepare(tx *store.Tx, c *cycle) error { return warnOfVoidEdits(tx, c) }

// Reload puts the config that load returns in force. If that fails, the running one stays.
func (s *Server) Reload(load func() (*conf.Config, error)) {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	config, err := load()
	if err == nil {
		err = s.adopt(config)
	}
	s.noteReload(err)
}

func (s *Server) noteReload(err error) {
	fault := ""
	if err != nil {
		fault = err.Error()
		s.log.Error("the config was not reloaded; the running one stays", "error", err)
	} else {
		s.log.Info("reloaded the config")
	}
	s.reloadFault.Store(&fault)
	held, _ := errors.AsType[*heldConfig](err)
	if before := s.held.Swap(held); held != nil && (before == nil || before.Tag != held.Tag) {
		if err := s.store.Update(func(tx *store.Tx) error { return s.announceHeld(tx, held) }); err != nil {
			s.log.Error("cannot tell the admins of the config that waits", "error", err)
		}
	}
	s.members.wanted.raise()
	s.watcher.wanted.raise()
	s.wake()
}

func (s *Server) announceHeld(tx *store.Tx, held *heldConfig) error {
	err := tx.Audit(store.Event{Time: s.now(), Who: store.ConfigFile, Action: "config-hold", Detail: held.Tag + ": " + held.Changes})
	if err != nil {
		return err
	}
	return notice.Queue(tx, s.config(), s.now(), notice.Notice{
		Admins: true, Subject: "the new config waits for your word", Body: prose.Wrap("The config before it stays in force, since " + held.Error() + "."),
	})
}

func (p configPart) confirm(ctx context.Context, caller api.Caller, in api.ConfigConfirmation) (api.None, error) {
	p.reloading.Lock()
	defer p.reloading.Unlock()
	held := p.held.Load()
	if held == nil {
		return api.None{}, api.Conflictf("no config waits to be confirmed")
	} else if held.Tag != in.Tag {
		return api.None{}, api.Conflictf("the config that waits is not %q: %v", in.Tag, held)
	}
	err := p.store.Update(func(tx *store.Tx) error {
		return errors.Join(storedConfig.Put(tx, confirmedKey, held.Tag),
			tx.Audit(store.Event{Time: p.now(), Who: caller.Name, Action: "config-confirm", Detail: held.Tag + ": " + held.Changes, Why: in.Why}))
	})
	if err != nil {
		return api.None{}, err
	}
	err = p.adopt(held.config)
	p.noteReload(err)
	p.replan(ctx)
	if err != nil {
		return api.None{}, api.Conflictf("the config is confirmed, but not yet in force: %v", err)
	}
	return api.None{}, nil
}

// adoptFirst falls back on the last config that was in force, so that a restart lets through no slip that a reload would stop.
func (s *Server) adoptFirst(config *conf.Config) error {
	refusal := s.adopt(config)
	held, isHeld := errors.AsType[*heldConfig](refusal)
	if !isHeld && !errors.As(refusal, new(unfitConfig)) {
		return refusal
	}
	var text []byte
	err := s.store.View(func(tx *store.Tx) (err error) {
		text, _, err = lastConfig.Get(tx, textKey)
		return err
	})
	if err != nil {
		return err
	}
	if text == nil && isHeld {
		return fmt.Errorf("the config: %s. Start once with the file as it was; if you mean the change, make it then and reload", held.Changes)
	} else if text == nil {
		return fmt.Errorf("the config: %w", refusal)
	}
	last, err := conf.Parse("the last config in force", text)
	if err == nil {
		last.Server.Store = config.Server.Store
		s.loaded.Store(last)
		err = s.adopt(last)
	}
	if err != nil {
		return fmt.Errorf("the config: %w; and the one before it cannot be used: %w", refusal, err)
	}
	s.noteReload(refusal)
	return nil
}

// adopt brings the store into line with a config's groups, and puts the config in force.
func (s *Server) adopt(config *conf.Config) error {
	// No cycle may see the new names in the store with the old config, or the reverse.
	s.adopting.Lock()
	defer s.adopting.Unlock()
	if running := s.config().Server; running.Listen != config.Server.Listen || running.Store != config.Server.Store ||
		(running.TLSCert == "") != (config.Server.TLSCert == "") {
		return errors.New("server.listen, server.store and turning TLS on or off need a restart")
	}
	provisioned, err := readProvisioned(config.Server.Tokens)
	if err != nil {
		return err
	}
	certificate, err := loadCertificate(&config.Server)
	if err != nil {
		return err
	}
	written := config
	err = s.store.Update(func(tx *store.Tx) (err error) {
		if config, err = s.admit(tx, written); err != nil {
			return err
		}
		if err := s.auditConfig(tx, config); err != nil {
			return err
		}
		return s.followGroups(tx, written, config)
	})
	if err != nil {
		return err
	}
	s.tokens.provisioned.Store(&provisioned)
	s.certificate.Store(certificate)
	s.loaded.Store(config)
	return nil
}

func (s *Server) auditConfig(tx *store.Tx, config *conf.Config) error {
	text, err := toml.Marshal(config)
	if err != nil {
		return err
	}
	tag := tagOf(string(text))
	if last, _, err := storedConfig.Get(tx, settingsKey); err != nil || last == tag {
		return err
	}
	detail := fmt.Sprintf("settings %s: %s, minimum share %d%%, enforce %t", tag, prose.Count(len(config.Groups), "group"), config.Site.MinimumShare, config.Site.Enforce)
	return errors.Join(storedConfig.Put(tx, settingsKey, tag), tx.Audit(store.Event{Time: s.now(), Who: store.ConfigFile, Action: "config", Detail: detail}))
}
