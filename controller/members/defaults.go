package members

import (
	"slices"

	"groupshare/conf"
)

// Defaults returns each user's default group, given each group's users and earlier results, of which the last counts most.
// A default stays for as long as the user may submit as that group, under whatever name. Otherwise it is the first of the
// user's groups by name.
func Defaults(config *conf.Config, users map[string][]string, earlier ...map[string]string) map[string]string {
	groupsOf := map[string][]string{}
	for _, name := range config.GroupNames() {
		if config.Groups[name].Retired {
			continue
		}
		for _, user := range users[name] {
			groupsOf[user] = append(groupsOf[user], name)
		}
	}
	defaults := make(map[string]string, len(groupsOf))
	for user, groups := range groupsOf {
		// A name with a domain also has the groups of the name without.
		groups = slices.Concat(groupsOf[login(user)], groups)
		defaults[user] = groups[0]
		for _, last := range earlier {
			for _, was := range []string{last[login(user)], last[user]} {
				if was = config.Canonical(was); slices.Contains(groups, was) {
					defaults[user] = was
				}
			}
		}
	}
	return defaults
}
