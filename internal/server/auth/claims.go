package auth

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"groupshare/conf"
	"groupshare/internal/store"
)

// claims are what a provider says of a person.
type claims map[string]any

// plainName keeps out spaces, which the names of the server's own actors have, and letters that only look like another's.
var plainName = regexp.MustCompile(`^[!-~]+$`)

// maxName is as long as a mail address can be.
const maxName = 254

// values returns a claim's one value, or each of a list. An address that is not verified has none.
func (c claims) values(name string) (values []string) {
	if name == "email" && !slices.Equal(c.values("email_verified"), []string{"true"}) {
		return nil
	}
	list, isList := c.find(name).([]any)
	if !isList {
		list = []any{c.find(name)}
	}
	for _, value := range list {
		switch value.(type) {
		case string, bool:
			values = append(values, fmt.Sprint(value))
		}
	}
	return values
}

// find takes a dot as part of a name, as in wlcg.groups, or else as a step into an object, as in realm_access.roles.
func (c claims) find(name string) any {
	if value, found := c[name]; found {
		return value
	}
	outer, inner, _ := strings.Cut(name, ".")
	if object, isObject := c[outer].(map[string]any); isObject {
		return claims(object).find(inner)
	}
	return nil
}

// name returns a claim that has one value which can name someone, or "".
func (c claims) name(claim string) string {
	if values := c.values(claim); len(values) == 1 && len(values[0]) <= maxName && plainName.MatchString(values[0]) && values[0] != store.Controller {
		return values[0]
	}
	return ""
}

// claimNames lists the claims that the config reads, sorted.
func claimNames(config *conf.Config) []string {
	names := []string{"email", "email_verified", config.SSO.UserClaim}
	for _, claim := range config.Claims() {
		name, _, _ := strings.Cut(claim, "=")
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// lacking lists the claims that the config reads, and that are not there.
func (c claims) lacking(config *conf.Config) []string {
	return slices.DeleteFunc(claimNames(config), func(name string) bool { return c.find(name) != nil })
}

// with adds the claims that c lacks. An address and its verification come from one source only.
func (c claims) with(more claims) claims {
	all := claims{}
	maps.Copy(all, more)
	maps.Copy(all, c)
	source := more
	if c["email"] != nil && (c["email_verified"] != nil || more["email"] == nil) {
		source = c
	}
	all["email"], all["email_verified"] = source["email"], source["email_verified"]
	return all
}

// person reads who the claims are of.
func (c claims) person(config *conf.Config) (p person, err error) {
	sso := config.SSO
	p.User, p.Address = c.name(sso.UserClaim), c.name("email")
	if p.Name = cmp.Or(p.User, p.Address); p.Name == "" {
		return p, refusef("the provider's claim %q, which sso.user_claim names, is not one user name. %s", sso.UserClaim, c.describe(config))
	}
	if sso.UserDomain != "" {
		user, domain, _ := strings.Cut(p.User, "@")
		if p.User = ""; strings.EqualFold(domain, sso.UserDomain) && user != "" && user != store.Controller {
			p.Name, p.User = user, user
		}
	}
	for _, claim := range config.Claims() {
		if name, value, _ := strings.Cut(claim, "="); slices.Contains(c.values(name), value) {
			p.Claims = append(p.Claims, claim)
		}
	}
	return p, nil
}

// describe tells someone who is refused, and so their admin, what the provider sent. It gives away no value of the config.
func (c claims) describe(config *conf.Config) string {
	var text, sent []string
	if address, has := c["email"].(string); has && c.values("email") == nil {
		text = append(text, fmt.Sprintf("The address %.254q counts for nothing, since the provider has not verified it (email_verified).", address))
	}
	for _, name := range claimNames(config) {
		for _, value := range c.values(name) {
			sent = append(sent, name+"="+value)
		}
	}
	text = append(text, fmt.Sprintf("The provider sent %.2000s.", cmp.Or(strings.Join(sent, ", "), "none of the claims that the config reads")))
	if lacking := c.lacking(config); lacking != nil {
		text = append(text, fmt.Sprintf("It did not send %s: see sso.scopes, and the client's settings at the provider.", strings.Join(lacking, ", ")))
	}
	return strings.Join(text, " ")
}
