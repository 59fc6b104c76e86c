package server

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"groupshare/conf"
	"groupshare/internal/prose"
	"groupshare/internal/store"
)

// configFile is the Who of changes that the config makes.
const configFile = "config file"

// storedGroup is what the store knows of a group, so that the audit log can say what a new config changed.
type storedGroup struct {
	Retired bool   `json:"retired"`
	Tag     string `json:"tag"`
}

var (
	storedGroups = store.Table[storedGroup]("groups")
	configTag    = store.Table[string]("config")
)

// Reload puts the config that load returns in force. If that fails, the running one stays.
func (s *Server) Reload(load func() (*conf.Config, error)) {
	config, err := load()
	if err == nil {
		err = s.adopt(config)
	}
	fault := ""
	if err != nil {
		fault = err.Error()
		s.log.Error("the config was not reloaded; the running one stays", "error", err)
	} else {
		s.log.Info("reloaded the config")
	}
	s.reloadFault.Store(&fault)
	s.members.wanted.raise()
	s.watcher.wanted.raise()
	s.wake()
}

// adopt brings the store into line with a config's groups, and puts the config in force.
func (s *Server) adopt(config *conf.Config) error {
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
	// No cycle may see the new names in the store with the old config, or the reverse.
	s.adopting.Lock()
	defer s.adopting.Unlock()
	err = s.store.Update(func(tx *store.Tx) error {
		if err := s.auditConfig(tx, config); err != nil {
			return err
		}
		return s.followGroups(tx, config)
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
	if last, _, err := configTag.Get(tx, "tag"); err != nil || last == tag {
		return err
	}
	detail := fmt.Sprintf("settings %s: %s, minimum share %d%%, enforce %t", tag, prose.Count(len(config.Groups), "group"), config.Site.MinimumShare, config.Site.Enforce)
	return errors.Join(configTag.Put(tx, "tag", tag), tx.Audit(store.Event{Time: s.now(), Who: configFile, Action: "config", Detail: detail}))
}

func (s *Server) followGroups(tx *store.Tx, config *conf.Config) error {
	stored, err := storedGroups.All(tx)
	if err != nil {
		return err
	}
	var faults []error
	audit := func(action, group, detail string) {
		faults = append(faults, tx.Audit(store.Event{Time: s.now(), Who: configFile, Action: action, Group: group, Detail: detail}))
	}
	for _, old := range slices.Sorted(maps.Keys(stored)) {
		if config.Groups[old] != nil {
			continue
		}
		faults = append(faults, storedGroups.Delete(tx, old))
		name := config.Canonical(old)
		_, taken := stored[name]
		switch {
		case name == old:
			audit("group-remove", old, "no longer in the config; its history stays")
		case taken:
			audit("group-merge", name, "took over the history and the jobs of "+old)
		default:
			stored[name] = stored[old]
			faults = append(faults, s.renameInParts(tx, old, name))
			audit("group-rename", name, "from "+old+" to "+name)
		}
	}
	for _, name := range config.GroupNames() {
		group := config.Groups[name]
		now := storedGroup{Retired: group.Retired, Tag: tagOf(group)}
		switch before, known := stored[name]; {
		case !known:
			audit("group-add", name, describeGroup(group))
		case now.Retired && !before.Retired:
			audit("group-retire", name, "takes no new jobs; its history stays")
		case now != before:
			audit("group-change", name, describeGroup(group))
		}
		faults = append(faults, storedGroups.Put(tx, name, now))
	}
	return errors.Join(faults...)
}

func (s *Server) renameInParts(tx *store.Tx, from, to string) error {
	for _, p := range s.parts {
		if p, ok := p.(renamer); ok {
			if err := p.renameGroup(tx, from, to); err != nil {
				return fmt.Errorf("renaming %s to %s: %w", from, to, err)
			}
		}
	}
	return nil
}

func describeGroup(g *conf.Group) string {
	return fmt.Sprintf("nodes [%s], guarantee %v, owners [%s], %d listed members, Unix groups [%s]",
		strings.Join(g.Nodes, " "), g.Guarantee, strings.Join(g.Owners, " "), len(g.Members), strings.Join(g.UnixGroups, " "))
}
