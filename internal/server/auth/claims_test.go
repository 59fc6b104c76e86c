package auth

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"groupshare/conf"
)

func claimsConfig(t testing.TB) *conf.Config {
	config, err := conf.Parse("site.toml", []byte(`
sso.user_claim = "uid"
sso.admins = ["realm_access.roles=admin", "email=root@example.org"]
sso.viewers = ["staff=true", "groups=cn=staff,dc=example"]
groups.bes.sso_owners = ["wlcg.groups=/bes"]`))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestWhoClaimsAreOf(t *testing.T) {
	for name, c := range map[string]struct {
		token, userinfo, domain string
		want                    person // zero for a refusal
	}{
		"a dot is part of a name, or a step into an object": {
			token: `{"uid": "li", "wlcg.groups": ["/cms", "/bes"], "realm_access": {"roles": ["admin"]}}`,
			want:  person{Name: "li", User: "li", Claims: []string{"realm_access.roles=admin", "wlcg.groups=/bes"}},
		},
		"a claim may be one value": {
			token: `{"uid": ["li"], "staff": true, "groups": "cn=staff,dc=example"}`,
			want:  person{Name: "li", User: "li", Claims: []string{"groups=cn=staff,dc=example", "staff=true"}},
		},
		"a value matches whole, and in its own claim": {
			token: `{"uid": "li", "wlcg.groups": ["/bes/sub", "/BES", ["/bes"]], "groups": ["/bes"]}`, want: person{Name: "li", User: "li"},
		},
		"someone with no account in the pool goes by their address": {
			token: `{"email": "root@example.org", "email_verified": "true"}`,
			want:  person{Name: "root@example.org", Address: "root@example.org", Claims: []string{"email=root@example.org"}},
		},
		"an address that is not verified counts for nothing": {
			token: `{"uid": "li", "email": "root@example.org"}`, want: person{Name: "li", User: "li"},
		},
		"one address's verification is not another's": {
			token: `{"uid": "li", "email": "root@example.org"}`, userinfo: `{"email": "li@example.org", "email_verified": true}`,
			want: person{Name: "li", User: "li", Address: "li@example.org"},
		},
		"nor the other way round": {
			token: `{"uid": "li", "email_verified": true}`, userinfo: `{"uid": "wu", "email": "root@example.org"}`, want: person{Name: "li", User: "li"},
		},
		"the site's domain is dropped":      {token: `{"uid": "li@Example.org"}`, domain: "example.org", want: person{Name: "li", User: "li"}},
		"another domain is no user of ours": {token: `{"uid": "li@other.org"}`, domain: "example.org", want: person{Name: "li@other.org"}},
		"a letter that folds to another":    {token: `{"email": "\u212aim@example.org", "email_verified": true}`},
		"the controller's name":             {token: `{"uid": "groupshare"}`},
		"the local admin's name":            {token: `{"uid": "local admin"}`},
		"two names":                         {token: `{"uid": ["li", "wu"]}`},
	} {
		var token, userinfo claims
		if err := json.Unmarshal([]byte(c.token), &token); err != nil {
			t.Fatal(err)
		}
		if json.Unmarshal([]byte(c.userinfo), &userinfo) == nil {
			token = token.with(userinfo)
		}
		config := claimsConfig(t)
		config.SSO.UserDomain = c.domain
		got, err := token.person(config)
		if diff := cmp.Diff(c.want, got); diff != "" || (err != nil) != (c.want.Name == "") {
			t.Errorf("%s: %v %s", name, err, diff)
		}
	}
}

func FuzzClaims(f *testing.F) {
	f.Add(`{"uid": "li", "realm_access": {"roles": ["admin", 1, null]}, "email": "root@example.org", "email_verified": true}`)
	config := claimsConfig(f)
	f.Fuzz(func(t *testing.T, text string) {
		var said claims
		if json.Unmarshal([]byte(text), &said) != nil {
			return
		}
		p, err := said.with(said).person(config)
		if err == nil && !plainName.MatchString(p.Name) || said["email_verified"] == nil && (p.Address != "" || slices.Contains(p.Claims, "email=root@example.org")) {
			t.Errorf("%s is %+v", text, p)
		}
	})
}
