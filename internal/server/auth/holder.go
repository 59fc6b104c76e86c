package auth

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"groupshare/conf"
	"groupshare/internal/api"
)

// holder is whose rights a session, a link or a login has. One of its fields is set.
type holder struct {
	TokenHash string `json:"token_hash,omitempty"`
	// Address has received a mailed link.
	Address string `json:"address,omitempty"`
	// User was vouched for by an access point.
	User   string  `json:"user,omitempty"`
	Person *person `json:"person,omitempty"`
}

// person is what the provider of single sign-on said of someone.
type person struct {
	Issuer  string    `json:"issuer"`
	Subject string    `json:"subject"`
	Said    time.Time `json:"said"`
	Name    string    `json:"name"`
	// User is their name in the pool, and Address is verified. Either may be empty.
	User    string `json:"user,omitempty"`
	Address string `json:"address,omitempty"`
	// Claims holds each CLAIM=VALUE that they had and that the config then named. The store learns no others.
	Claims []string `json:"claims,omitempty"`
}

// names lists what the holder goes by, beginning with their name in the audit log.
func (h holder) names() []string {
	if h.Person != nil {
		return []string{h.Person.Name, h.Person.Address}
	}
	return []string{cmp.Or(h.Address, h.User, h.TokenHash)}
}

func (h holder) isNamed(name string) bool {
	return name != "" && slices.ContainsFunc(h.names(), func(own string) bool { return strings.EqualFold(own, name) })
}

// callerOf returns a holder with the rights that they have now, or a 401 if they have none.
func (t *Tokens) callerOf(who holder) (api.Caller, error) {
	config := t.Config()
	var caller api.Caller
	switch p := who.Person; {
	case who.TokenHash != "":
		return t.Holder(who.TokenHash)
	case who.User != "":
		caller = api.Caller{Name: who.User, Role: api.User, User: who.User}
	case p == nil:
		caller = rightsOf(config, who.Address, nil)
	case p.Issuer == config.SSO.Issuer && t.Now().Before(p.Said.Add(config.SSO.Lifetime.Duration)):
		caller = rightsOf(config, p.Address, p.Claims)
		if caller.Name, caller.User = p.Name, p.User; caller.Role == "" && p.User != "" && t.IsMember(p.User) {
			caller.Role = api.User
		}
	}
	if caller.Role == "" {
		return api.Caller{}, api.Errorf(http.StatusUnauthorized, "the rights of %s have ended", who.names()[0])
	}
	return caller, nil
}

// rightsOf returns what the config gives to an address and some claims. The caller is named as the config spells the address.
func rightsOf(config *conf.Config, address string, claims []string) (caller api.Caller) {
	listed := func(addresses []string) bool {
		i := slices.IndexFunc(addresses, func(a string) bool { return strings.EqualFold(a, address) })
		if i >= 0 {
			caller.Name = addresses[i]
		}
		return i >= 0
	}
	claimed := func(wanted []string) bool {
		return slices.ContainsFunc(claims, func(claim string) bool { return slices.Contains(wanted, claim) })
	}
	if claimed(config.SSO.Viewers) {
		caller.Role = api.Viewer
	}
	for _, name := range config.GroupNames() {
		if group := config.Groups[name]; listed(group.Owners) || claimed(group.SSOOwners) {
			caller.Role, caller.Groups = api.Owner, append(caller.Groups, name)
		}
	}
	if listed(config.Site.Admins) || claimed(config.SSO.Admins) {
		caller.Role = api.Admin
	}
	return caller
}
