package groups

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/pelletier/go-toml/v2"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/store"
)

var errRehearsed = errors.New("the config was only tried")

// Rehearse says what a reload would do with a config. It calls then, between two cycles, with the store and the
// config as they would be, and takes all of it back.
func (s *Service) Rehearse(ctx context.Context, written *conf.Config, then func(*store.Tx, *conf.Config) error) (changes []api.ConfigChange, err error) {
	refused := func(why string) { changes = append(changes, api.ConfigChange{Kind: "reload", Change: why}) }
	if err := s.needsRestart(written); err != nil {
		refused("It would be refused: " + err.Error() + ".")
	}
	shown := s.askLabels(ctx, written)
	quiet := &Service{Options: s.Options}
	quiet.Log = hclog.NewNullLogger()
	rehearse := func(tx *store.Tx) error {
		next, err := quiet.follow(tx, written, shown)
		if held, isHeld := errors.AsType[*heldConfig](err); isHeld {
			refused(fmt.Sprintf("It would wait for `groupshare confirm-config %s`, since %s.", held.Tag, held.Changes))
			if err := confirmedTag.Put(tx, held.Tag); err != nil {
				return err
			}
			next, err = quiet.follow(tx, written, shown)
		}
		if errors.As(err, new(unfitConfig)) {
			return api.Conflictf("a reload would be refused: %v", err)
		} else if err != nil {
			return err
		}
		more, err := differences(tx, s.Config(), next)
		if changes = append(changes, more...); err != nil {
			return err
		}
		if err := then(tx, next); err != nil {
			return err
		}
		return errRehearsed
	}
	if err := s.Cycles.Between(func() error { return s.Store.Update(rehearse) }); !errors.Is(err, errRehearsed) {
		return nil, err
	}
	return changes, nil
}

// differences lists the generated files, the groups and the settings in which two configs differ. The store has followed the second.
func differences(tx *store.Tx, before, after *conf.Config) (changes []api.ConfigChange, err error) {
	add := func(kind, name, change string) {
		changes = append(changes, api.ConfigChange{Kind: kind, Name: name, Change: change})
	}
	for _, role := range []string{"manager", "access", "execute"} {
		old, err1 := before.CondorConfig(role)
		next, err2 := after.CondorConfig(role)
		if err := errors.Join(err1, err2); err != nil {
			return nil, err
		} else if old != next {
			add("condor-config", role, "generate and install it again")
		}
	}
	for _, name := range before.GroupNames() {
		if heir := after.Canonical(name); after.Groups[heir] == nil {
			add("group", name, "is removed; its history stays")
		} else if heir != name {
			add("group", name, "becomes "+heir)
		}
	}
	for _, name := range after.GroupNames() {
		stored, _, err := storedGroups.Get(tx, name)
		if err != nil {
			return nil, err
		}
		if was := before.Groups[name]; was == nil {
			add("group", name, "is new, with "+describeGroup(after.Groups[name]))
		} else if was.Ratio != after.Groups[name].Ratio && stored.Ignored.What != "" {
			add("group", name, "its ratio in the config has no effect: "+stored.Ignored.What)
		}
	}
	old, err1 := settings(before, after)
	next, err2 := settings(after, before)
	keys := maps.Clone(old)
	maps.Copy(keys, next)
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if change := describeChange(old[key], next[key]); change != "" {
			add("setting", key, change)
		}
	}
	return changes, errors.Join(err1, err2)
}

// settings gives a config's values by their dotted keys, but for the groups that another config lacks.
func settings(config, other *conf.Config) (map[string]any, error) {
	values := map[string]any{}
	text, err := toml.Marshal(config)
	if err != nil {
		return values, err
	}
	var tree map[string]any
	if err := toml.Unmarshal(text, &tree); err != nil {
		return values, err
	}
	groups, _ := tree["groups"].(map[string]any)
	for name := range groups {
		if group, isTable := groups[name].(map[string]any); isTable && other.Groups[name] != nil {
			group["guarantee"] = config.Groups[name].Guarantee.String()
		} else {
			delete(groups, name)
		}
	}
	for key, value := range tree {
		flatten(values, key, value)
	}
	return values, nil
}

func flatten(values map[string]any, key string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, inner := range value {
			flatten(values, key+"."+name, inner)
		}
	case []any:
		var words []string
		for i, each := range value {
			if _, isTable := each.(map[string]any); isTable {
				flatten(values, fmt.Sprintf("%s[%d]", key, i), each)
			} else {
				words = append(words, fmt.Sprint(each))
			}
		}
		values[key] = words
	default:
		values[key] = value
	}
}

// describeChange returns "" if there is none.
func describeChange(old, next any) string {
	oldList, wasList := old.([]string)
	nextList, isList := next.([]string)
	if !wasList && !isList {
		return describeValues(old, next)
	}
	var parts []string
	note := func(verb string, list, other []string) {
		known := slices.Sorted(slices.Values(other))
		only := slices.DeleteFunc(slices.Clone(list), func(word string) bool { _, found := slices.BinarySearch(known, word); return found })
		if len(only) > 0 {
			parts = append(parts, verb+" "+strings.Join(only, ", "))
		}
	}
	note("gains", nextList, oldList)
	note("loses", oldList, nextList)
	if parts == nil && !slices.Equal(oldList, nextList) {
		return "changes its order"
	}
	return strings.Join(parts, "; ")
}

func describeValues(old, next any) string {
	show := func(value any) string {
		if value == nil || value == "" {
			return "nothing"
		}
		return fmt.Sprint(value)
	}
	if show(old) == show(next) {
		return ""
	}
	return "from " + show(old) + " to " + show(next)
}
