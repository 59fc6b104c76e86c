package store

import (
	"slices"
	"strings"
)

// rememberFormerNames finds in the audit log the names that groups had. Format 1 forgot each with the config.
func rememberFormerNames(s *Store) error {
	type group struct {
		Gone      bool   `json:"gone"`
		Successor string `json:"successor,omitempty"`
		Merged    bool   `json:"merged,omitempty"`
	}
	groups := Table[group]("groups")
	return s.Update(func(tx *Tx) error {
		known, err := groups.All(tx)
		if err != nil {
			return err
		}
		var log []Event
		err = tx.Events(0, func(e Event) bool {
			if slices.Contains([]string{"group-remove", "group-rename", "group-merge"}, e.Action) {
				log = append(log, e)
			}
			return true
		})
		if err != nil {
			return err
		}
		// What happened to a name last counts, and nothing does if a group has it now.
		for _, e := range log {
			name, g := e.Group, group{Gone: true}
			if words := strings.Fields(e.Detail); e.Action == "group-rename" && len(words) == 4 {
				name, g.Successor = words[1], e.Group // from OLD to NEW
			} else if e.Action == "group-merge" && len(words) > 0 {
				name, g.Successor, g.Merged = words[len(words)-1], e.Group, true // … of OLD
			}
			if _, seen := known[name]; !seen {
				known[name] = g
				if err := groups.Put(tx, name, g); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
