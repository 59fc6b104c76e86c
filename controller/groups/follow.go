package groups

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"groupshare/conf"
	"groupshare/controller/awards"
	"groupshare/controller/lending"
	"groupshare/controller/members"
	"groupshare/internal/api"
	"groupshare/internal/stats"
	"groupshare/internal/store"
)

// storedGroup is what the store knows of a name that a group has or had, so that it can tell what a new config changes.
type storedGroup struct {
	Retired    bool   `json:"retired"`
	Tag        string `json:"tag"`
	HasMembers bool   `json:"has_members,omitempty"`
	// Ratio is the config's. It is nil in a store of format 1.
	Ratio *int `json:"ratio,omitempty"`
	// Ignored tells of the last edit that had no effect.
	Ignored ignoredEdit `json:"void,omitzero"`

	// Gone says that no group has the name now. Successor took it over, by a renaming or else a merger.
	Gone      bool   `json:"gone,omitempty"`
	Successor string `json:"successor,omitempty"`
	Merged    bool   `json:"merged,omitempty"`
	// Unlisted says that the config file does not list it among the former names.
	Unlisted bool `json:"unlisted,omitempty"`
}

type ignoredEdit struct {
	Time time.Time `json:"time"`
	What string    `json:"what"`
}

// IgnoredShown is how long the status tells of an edit that had no effect. The audit log does for ever.
const IgnoredShown = 24 * time.Hour

var storedGroups = store.Table[storedGroup]("groups")

// EditWarnings tells of edits of the config that had no effect.
func (s *Service) EditWarnings(now time.Time) (warnings []api.Warning) {
	stored, err := store.Read(s.Store, storedGroups.All)
	if err != nil {
		return []api.Warning{{Text: err.Error()}}
	}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		g := stored[name]
		if heir := s.Config().Canonical(name); g.Unlisted && heir != name {
			warnings = append(warnings, api.Warnf("", "%s stays a former name of %s, since tokens, history and bars stand under it: put it back into former_names", name, heir))
		}
		if !g.Gone && now.Sub(g.Ignored.Time) < IgnoredShown {
			warnings = append(warnings, api.Warnf("", "the config's ratio for %s has no effect: %s", name, g.Ignored.What))
		}
	}
	return warnings
}

// follower stores what a new config does to the groups.
type follower struct {
	tx     *store.Tx
	now    time.Time
	log    hclog.Logger
	next   *conf.Config
	stored map[string]storedGroup
	terms  lending.ConfigRatios
}

// follow takes a config as it is written, and returns it with the nodes' labels and the former names that it left out.
func (s *Service) follow(tx *store.Tx, written *conf.Config, shown map[string]string) (*conf.Config, error) {
	written, err := followLabels(tx, written, shown)
	if err != nil {
		return nil, err
	}
	stored, err := storedGroups.All(tx)
	if err != nil {
		return nil, err
	}
	config, err := s.admit(tx, stored, written)
	if err != nil {
		return nil, err
	}
	if err := s.auditSettings(tx, config); err != nil {
		return nil, err
	}
	f := &follower{tx: tx, now: s.Now().UTC(), log: s.Log, next: config, stored: stored}
	f.terms.Book = lending.Book{Tx: tx, Config: config, Now: f.now}
	return config, f.followAll(written)
}

func (f *follower) followAll(written *conf.Config) error {
	for _, name := range slices.Sorted(maps.Keys(f.stored)) {
		if f.next.Groups[name] == nil {
			if err := f.leave(name); err != nil {
				return err
			}
		}
	}
	for _, name := range f.next.GroupNames() {
		if err := f.follow(name, f.next.Groups[name]); err != nil {
			return err
		}
		for _, former := range f.next.Groups[name].FormerNames {
			if err := f.takeOver(former, name); err != nil {
				return err
			}
		}
	}
	for name, group := range f.stored {
		group.Unlisted = written.Canonical(name) != f.next.Canonical(name)
		if err := storedGroups.Put(f.tx, name, group); err != nil {
			return err
		}
	}
	return nil
}

// takeOver gives a group the statistics, members and terms of a name that it had, or of a group that has merged into it.
func (f *follower) takeOver(former, present string) error {
	if err := stats.Rename(f.tx, former, present); err != nil {
		return err
	}
	if err := members.Rename(f.tx, former, present); err != nil {
		return err
	}
	return f.terms.Rename(former, present)
}

func (f *follower) audit(action, group, detail string) error {
	return f.tx.Audit(store.Event{Time: f.now, Who: store.ConfigFile, Action: action, Group: group, Detail: detail})
}

// leave takes a name that no group has in the new config.
func (f *follower) leave(old string) error {
	was, name := f.stored[old], f.next.Canonical(old)
	heir, known := f.stored[name]
	switch {
	case name == old && was.Gone:
		return nil
	case name == old:
		was.Gone = true
		f.stored[old] = was
		return f.audit("group-remove", old, "no longer in the config; its history stays")
	case was.Successor != "":
		was.Successor = name
		f.stored[old] = was
		return nil
	case known && !heir.Gone:
		f.stored[old] = storedGroup{Gone: true, Successor: name, Merged: true}
		return f.audit("group-merge", name, "took over the history and the jobs of "+old)
	}
	was.Gone = false
	f.stored[name], f.stored[old] = was, storedGroup{Gone: true, Successor: name}
	if err := f.takeOver(old, name); err != nil {
		return fmt.Errorf("renaming %s to %s: %w", old, name, err)
	}
	if err := awards.Rename(f.tx, old, name); err != nil {
		return fmt.Errorf("renaming %s to %s: %w", old, name, err)
	}
	return f.audit("group-rename", name, "from "+old+" to "+name)
}

func (f *follower) follow(name string, group *conf.Group) (err error) {
	before, known := f.stored[name]
	now := storedGroup{Retired: group.Retired, Tag: api.TagOf(group), HasMembers: hasMembers(group), Ratio: &group.Ratio, Ignored: before.Ignored}
	switch {
	case !known:
		err = f.audit("group-add", name, describeGroup(group))
	case before.Gone:
		err = f.audit("group-add", name, "again, with the tokens and history that it had; "+describeGroup(group))
	case now.Retired && !before.Retired:
		err = f.audit("group-retire", name, "takes no new jobs; its history stays")
	case now.Tag != before.Tag:
		err = f.audit("group-change", name, describeGroup(group))
	}
	if err == nil && !group.Retired && (before.Ratio == nil || *before.Ratio != group.Ratio) {
		now.Ignored, err = f.followRatio(name, group.Ratio, before.Ratio != nil)
	}
	f.stored[name] = now
	return err
}

func (f *follower) followRatio(group string, ratio int, edited bool) (ignoredEdit, error) {
	what, err := f.terms.Follow(group, edited)
	if err != nil || what == "" {
		return ignoredEdit{}, err
	}
	f.log.Warn("the config's ratio has no effect", "group", group, "config", ratio, "why", what)
	return ignoredEdit{f.now, what}, f.audit("config-ignored", group, fmt.Sprintf("ratio = %d in the config: %s", ratio, what))
}

func describeGroup(g *conf.Group) string {
	nodes := slices.Clone(g.Nodes)
	for _, label := range g.NodeLabels {
		nodes = append(nodes, "label="+label)
	}
	return fmt.Sprintf("nodes [%s], guarantee %v, owners [%s], %d listed members, Unix groups [%s]",
		strings.Join(nodes, " "), g.Guarantee, strings.Join(g.Owners, " "), len(g.Members), strings.Join(g.UnixGroups, " "))
}
