package members

import (
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"groupshare/conf"
	"groupshare/controller/plan"
	"groupshare/internal/api"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// choices is what is stored of one group: what its owners have decided about its members.
type choices struct {
	Added map[string]addition `json:"added,omitempty"`
	// Priorities holds "high" or "low" by login, which is a user's name without its domain.
	Priorities map[string]string `json:"priorities,omitempty"`
}

type addition struct {
	Who  string    `json:"who"`
	Time time.Time `json:"time"`
}

var groupChoices = store.Table[choices]("members")

const normal = "normal"

var priorities = map[string]pool.Priority{"high": pool.High, normal: pool.Normal, "low": pool.Low}

func loadChoices(tx *store.Tx, group string) (choices, error) {
	c, _, err := groupChoices.Get(tx, group)
	if c.Added == nil {
		c.Added = map[string]addition{}
	}
	if c.Priorities == nil {
		c.Priorities = map[string]string{}
	}
	return c, err
}

// AddPriorities puts the members' priorities into their groups' terms.
func AddPriorities(tx *store.Tx, terms map[string]plan.Terms) error {
	return groupChoices.Each(tx, "", func(group string, c choices) error {
		if t, known := terms[group]; known && len(c.Priorities) > 0 {
			t.Priorities = make(map[string]pool.Priority, len(c.Priorities))
			for user, word := range c.Priorities {
				t.Priorities[user] = priorities[word]
			}
			terms[group] = t
		}
		return nil
	})
}

// Rename gives a group's added members and priorities to its present name, whose own choices win. It is safe to repeat.
func Rename(tx *store.Tx, former, present string) error {
	if _, found, err := groupChoices.Get(tx, former); !found {
		return err
	}
	joined, err := loadChoices(tx, former)
	if err != nil {
		return err
	}
	own, err := loadChoices(tx, present)
	if err != nil {
		return err
	}
	maps.Copy(joined.Added, own.Added)
	maps.Copy(joined.Priorities, own.Priorities)
	if err := groupChoices.Delete(tx, former); err != nil {
		return err
	}
	return groupChoices.Put(tx, present, joined)
}

// roll is one group's members, from every source.
type roll struct {
	name  string
	group *conf.Group
	// resolved is sorted, and has the users of the config and of the Unix groups.
	resolved []string
	// accounts holds the patterns of the site's rules that book jobs to the group.
	accounts []string
	choices
}

func login(user string) string {
	name, _, _ := strings.Cut(user, "@")
	return name
}

func (r *roll) sources(user string) []string {
	sources := []string{}
	if slices.Contains(r.group.Members, user) {
		sources = append(sources, api.FromConfig)
	} else if _, found := slices.BinarySearch(r.resolved, user); found && len(r.group.UnixGroups) > 0 {
		sources = append(sources, api.FromUnixGroup)
	}
	// A malformed pattern matches nothing.
	if slices.ContainsFunc(r.accounts, func(pattern string) bool { matches, _ := path.Match(pattern, user); return matches }) {
		sources = append(sources, api.FromRule)
	}
	if _, added := r.Added[user]; added {
		sources = append(sources, api.FromOwner)
	}
	return sources
}

// users lists the members. Of the accounts that a rule's glob matches, only those with a priority are known.
func (r *roll) users() []string {
	all := slices.Concat(r.group.Members, r.resolved, r.accounts, slices.Collect(maps.Keys(r.Added)), slices.Collect(maps.Keys(r.Priorities)))
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(user string) bool { return strings.ContainsAny(user, "*?") || len(r.sources(user)) == 0 })
}

// names reports whether some source has the user by name.
func (r *roll) names(user string) bool {
	_, found := slices.BinarySearch(r.users(), user)
	return found
}

// find returns the name under which a user is a member, which may differ in having a domain.
func (r *roll) find(user string) (name string, found bool) {
	for _, name := range []string{user, login(user)} {
		if len(r.sources(name)) > 0 {
			return name, true
		}
	}
	for _, name := range slices.Concat(r.group.Members, r.resolved, slices.Sorted(maps.Keys(r.Added))) {
		if login(name) == user {
			return name, true
		}
	}
	return user, false
}

func (r *roll) priority(user string) string {
	if word, set := r.Priorities[login(user)]; set {
		return word
	}
	return normal
}

// whereElse says what makes a user a member whom no owner added, and where that can be changed.
func (r *roll) whereElse(user string) string {
	switch sources := r.sources(user); {
	case slices.Contains(sources, api.FromConfig):
		return "the site's config lists " + user + " in groups." + r.name + ".members, where an admin can remove them"
	case slices.Contains(sources, api.FromUnixGroup):
		return user + " is in the Unix group " + strings.Join(r.group.UnixGroups, " or ") + ", and whoever keeps the site's accounts can remove them there"
	case slices.Contains(sources, api.FromRule):
		return "a rule in the site's config (jobs.rules) books the jobs of " + user + " to " + r.name + ", and an admin can change it"
	}
	return ""
}
