package server

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"groupshare/conf"
	"groupshare/controller/lending"
	"groupshare/internal/store"
)

// storedGroup is what the store knows of a name that a group has or had, so that it can tell what a new config changes.
type storedGroup struct {
	Retired    bool   `json:"retired"`
	Tag        string `json:"tag"`
	HasMembers bool   `json:"has_members,omitempty"`
	// Ratio is the config's. It is nil in a store of format 1.
	Ratio *int `json:"ratio,omitempty"`
	// Void tells of the last edit that had no effect.
	Void voidEdit `json:"void,omitzero"`

	// Gone says that no group has the name now. Successor took it over, by a renaming or else a merger.
	Gone      bool   `json:"gone,omitempty"`
	Successor string `json:"successor,omitempty"`
	Merged    bool   `json:"merged,omitempty"`
	// Unlisted says that the config file does not list it among the former names.
	Unlisted bool `json:"unlisted,omitempty"`
}

type voidEdit struct {
	Time time.Time `json:"time"`
	What string    `json:"what"`
}

// voidShown is how long the status tells of a void edit. The audit log does for ever.
const voidShown = 24 * time.Hour

var storedGroups = store.Table[storedGroup]("groups")

func warnOfVoidEdits(tx *store.Tx, c *cycle) error {
	return storedGroups.Each(tx, "", func(name string, g storedGroup) error {
		if heir := c.Config.Canonical(name); g.Unlisted && heir != name {
			c.warnf("%s stays a former name of %s, since tokens, history and bars stand under it: put it back into former_names", name, heir)
		}
		if !g.Gone && c.Now.Sub(g.Void.Time) < voidShown {
			c.warnf("the config's ratio for %s has no effect: %s", name, g.Void.What)
		}
		return nil
	})
}

// follower stores what a new config does to the groups.
type follower struct {
	*Server
	tx     *store.Tx
	next   *conf.Config
	stored map[string]storedGroup
	book   lending.Book
	// decisions is read from the audit log when it is first needed.
	decisions map[string]store.Event
}

// followGroups takes a config as it is written, and with the former names that it left out.
func (s *Server) followGroups(tx *store.Tx, written, config *conf.Config) error {
	stored, err := storedGroups.All(tx)
	if err != nil {
		return err
	}
	f := &follower{Server: s, tx: tx, next: config, stored: stored, book: lending.Book{Tx: tx, Config: config, Now: s.now().UTC()}}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		if config.Groups[name] == nil {
			if err := f.leave(name); err != nil {
				return err
			}
		}
	}
	for _, name := range config.GroupNames() {
		if err := f.follow(name, config.Groups[name]); err != nil {
			return err
		}
	}
	for name, group := range stored {
		group.Unlisted = written.Canonical(name) != config.Canonical(name)
		if err := storedGroups.Put(tx, name, group); err != nil {
			return err
		}
	}
	return nil
}

func (f *follower) audit(action, group, detail string) error {
	return f.tx.Audit(store.Event{Time: f.now(), Who: store.ConfigFile, Action: action, Group: group, Detail: detail})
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
	for _, p := range f.parts {
		if p, ok := p.(renamer); ok {
			if err := p.renameGroup(f.tx, old, name); err != nil {
				return fmt.Errorf("renaming %s to %s: %w", old, name, err)
			}
		}
	}
	return f.audit("group-rename", name, "from "+old+" to "+name)
}

func (f *follower) follow(name string, group *conf.Group) (err error) {
	before, known := f.stored[name]
	now := storedGroup{Retired: group.Retired, Tag: tagOf(group), HasMembers: hasMembers(group), Ratio: &group.Ratio, Void: before.Void}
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
		now.Void, err = f.followRatio(name, group.Ratio, before.Ratio != nil)
	}
	f.stored[name] = now
	return err
}

// followRatio puts the config's ratio in force, unless somebody has decided one. If it is not known to be an edit,
// it only says that they differ.
func (f *follower) followRatio(group string, ratio int, edited bool) (voidEdit, error) {
	present, err := f.book.Ratio(group)
	if err != nil || present == ratio {
		return voidEdit{}, err
	}
	if f.decisions == nil {
		if f.decisions, err = f.book.RatioDecisions(); err != nil {
			return voidEdit{}, err
		}
	}
	why := "which an earlier config set"
	switch decision, decided := f.decisions[group]; {
	case edited && !decided:
		return voidEdit{}, f.book.SetConfiguredRatio(group, ratio)
	case decided && !edited:
		return voidEdit{}, nil
	case decided:
		why = fmt.Sprintf("since %s decided on %s", decision.Who, decision.Time.In(f.next.Location()).Format(time.DateOnly))
	}
	what := fmt.Sprintf("it stays at %d%%, %s. `groupshare ratio %s %d` would change it", present, why, group, ratio)
	f.log.Warn("the config's ratio has no effect", "group", group, "config", ratio, "ratio", present)
	return voidEdit{f.now().UTC(), what}, f.audit("config-ignored", group, fmt.Sprintf("ratio = %d in the config: %s", ratio, what))
}

func describeGroup(g *conf.Group) string {
	return fmt.Sprintf("nodes [%s], guarantee %v, owners [%s], %d listed members, Unix groups [%s]",
		strings.Join(g.Nodes, " "), g.Guarantee, strings.Join(g.Owners, " "), len(g.Members), strings.Join(g.UnixGroups, " "))
}
