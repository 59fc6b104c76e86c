package groups

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"groupshare/conf"
	"groupshare/controller/roster"
	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/format/prose"
	"groupshare/internal/store"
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

// admit refuses a config that looks like a mistake. It returns the config with the former names that it left out.
func (s *Service) admit(tx *store.Tx, groups map[string]storedGroup, written *conf.Config) (*conf.Config, error) {
	config, err := keepFormerNames(groups, written)
	if err != nil {
		return nil, err
	}
	last, err := lastConfig.Get(tx)
	if err != nil {
		return nil, err
	}
	confirmed, err := confirmedTag.Get(tx)
	if err != nil {
		return nil, err
	}
	steers, err := s.Steers(tx)
	if err != nil {
		return nil, err
	}
	// A config that was only observed may give way to any other, as it does in a roll-out.
	guarded, tag := steers || last != nil, api.TagOf(written.Text())[:8]
	if guarded && confirmed != tag && (last == nil || !bytes.Equal(last, written.Text())) {
		owned, err := roster.Owned(tx)
		if err != nil {
			return nil, err
		}
		if changes := riskyChanges(groups, owned, config); len(changes) > 0 {
			return nil, &heldConfig{api.HeldConfig{Tag: tag, Changes: "the new config " + strings.Join(changes, ", and ")}, written}
		}
	}
	if !guarded && s.Observe {
		return config, nil
	}
	if err := confirmedTag.Delete(tx); err != nil {
		return nil, err
	}
	return config, lastConfig.Put(tx, written.Text())
}

// many is half or more, or several that are over a fifth, which is the default cap on automatic removals.
func many(n, total int) bool { return n > 0 && 2*n >= total || n > 1 && 5*n > total }

// riskyChanges describes what in a config needs an admin's word, given the groups and the nodes that had an owner.
func riskyChanges(groups map[string]storedGroup, owned []string, config *conf.Config) (changes []string) {
	var dropped []string
	active := 0
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		was, present := groups[name], config.Canonical(name)
		if was.Merged && config.Groups[present] != nil && present != presentName(groups, config, name) {
			changes = append(changes, fmt.Sprintf("takes the name %s back from %s, with the tokens, history and bars that it had", name, was.Successor))
		}
		if was.Gone || was.Retired {
			continue
		}
		if before := groups[present]; before.Gone && before.Successor == "" {
			changes = append(changes, fmt.Sprintf("gives %s the name of the removed group %s, whose tokens, ratio and history it would take", name, present))
		}
		active++
		if g := config.Groups[present]; g == nil || was.HasMembers && !hasMembers(g) && !g.Retired {
			dropped = append(dropped, name)
		}
	}
	if many(len(dropped), active) {
		changes = append(changes, fmt.Sprintf("drops or empties %d of %s (%s)", len(dropped), prose.Count(active, "group"), hostlist.Abbreviate(dropped)))
	}
	orphans := slices.DeleteFunc(slices.Clone(owned), func(node string) bool { return config.OwnerOf(node) != "" })
	if many(len(orphans), len(owned)) {
		changes = append(changes, fmt.Sprintf("leaves %d of %s with no owner (%s)", len(orphans), prose.Count(len(owned), "node"), hostlist.Abbreviate(orphans)))
	}
	return changes
}

func hasMembers(g *conf.Group) bool { return len(g.Members)+len(g.UnixGroups) > 0 }

// presentName follows a name through the renamings that the store knows, and then the config's.
func presentName(groups map[string]storedGroup, config *conf.Config, name string) string {
	for groups[name].Successor != "" {
		name = groups[name].Successor
	}
	return config.Canonical(name)
}

// keepFormerNames gives each group every name that it has had. Tokens, history, bars and queued jobs stay under
// those names, so they must neither lapse nor pass to another group.
func keepFormerNames(groups map[string]storedGroup, written *conf.Config) (*conf.Config, error) {
	config := *written
	config.Groups = maps.Clone(written.Groups)
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		if groups[name].Successor == "" {
			continue
		}
		heir, taker := presentName(groups, written, name), userOf(written, name)
		switch g := config.Groups[heir]; {
		case taker != "" && taker != heir && !groups[name].Merged:
			return nil, unfitConfig{fmt.Errorf("groups.%s cannot use the name %s: it is a former name of %s, whose tokens, history and bars stand under it. "+
				"Choose another name, or if it is the same group, put %[3]s into its former_names", taker, name, heir)}
		case g != nil && config.Groups[written.Canonical(name)] == nil && (taker == "" || taker == heir):
			renamed := *g
			renamed.FormerNames = append(slices.Clone(g.FormerNames), name)
			config.Groups[heir] = &renamed
		}
	}
	return &config, nil
}

// userOf returns the group that a job would be booked to under a name, or "".
func userOf(config *conf.Config, name string) string {
	for present, g := range config.Groups {
		if present == name || slices.Contains(g.FormerNames, name) || slices.ContainsFunc(g.AccountingGroups, func(a string) bool { return strings.EqualFold(a, name) }) {
			return present
		}
	}
	return ""
}
