package conf

import (
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"groupshare/internal/format/tomlfile"
	"groupshare/internal/format/when"
)

// SSO holds the settings of single sign-on by OpenID Connect.
type SSO struct {
	// Issuer is the provider's URL, exactly as its tokens spell it. Without it there is no single sign-on.
	Issuer string `toml:"issuer"`
	// ClientID is the name under which the provider knows this server.
	ClientID string `toml:"client_id"`
	// ClientSecretFile holds that client's secret. SIGHUP reads it again.
	ClientSecretFile string `toml:"client_secret_file"`
	// CAFile holds the certificates to trust for the provider, in place of the system's.
	CAFile string `toml:"ca_file"`
	// Scopes are asked for besides "openid". Add those that make the provider send your claims, such as "wlcg.groups".
	Scopes []string `toml:"scopes"`
	// UserClaim names the claim that is a person's user name in the pool, such as "preferred_username".
	// People must not be able to choose its value.
	UserClaim string `toml:"user_claim"`
	// UserDomain is for a claim of the form "li@example.org". Only a name at this domain is a user of the pool, without the domain.
	UserDomain string `toml:"user_domain"`
	// Admins are the claims that make an admin, each as CLAIM=VALUE, such as "groups=batch-admins".
	Admins []string `toml:"admins"`
	// Viewers are the claims that make a viewer.
	Viewers []string `toml:"viewers"`
	// Lifetime is how long the provider's word holds, and so how soon a right that it takes away ends.
	// No token from `groupshare login` lasts longer.
	Lifetime Duration `toml:"lifetime"`
}

func defaultSSO() SSO {
	return SSO{Scopes: []string{"profile", "email"}, Lifetime: Duration{12 * time.Hour}}
}

// Claims lists every CLAIM=VALUE that gives a right, sorted.
func (c *Config) Claims() []string {
	claims := slices.Concat(c.SSO.Admins, c.SSO.Viewers)
	for _, group := range c.Groups {
		claims = append(claims, group.SSOOwners...)
	}
	slices.Sort(claims)
	return slices.Compact(claims)
}

func (s *SSO) check(c *checker) {
	if s.Lifetime.Duration < time.Minute || s.Lifetime.Duration > 30*when.Day {
		c.fault("sso.lifetime", "found %s, want from 1m to 30d", s.Lifetime)
	}
	c.checkClaims("sso.admins", s.Admins)
	c.checkClaims("sso.viewers", s.Viewers)
	for name, group := range c.config.Groups {
		c.checkClaims("groups."+name+".sso_owners", group.SSOOwners)
	}
	if strings.Contains(s.UserDomain, "@") {
		c.fault("sso.user_domain", "write %q without the @", s.UserDomain)
	}
	if s.Issuer == "" {
		if s.ClientID != "" {
			c.fault("sso.client_id", "single sign-on needs sso.issuer too")
		}
		return
	}
	switch u, err := url.Parse(s.Issuer); {
	case err != nil || u.Host == "" || u.Scheme != "https" && (u.Scheme != "http" || !isLoopback(u.Hostname())):
		c.fault("sso.issuer", "%q is not an https URL", s.Issuer)
	case strings.Contains(u.Path, "/.well-known/"):
		c.fault("sso.issuer", "leave out /.well-known/ and what follows it")
	}
	for _, needed := range [][2]string{
		{"sso.client_id", s.ClientID}, {"sso.client_secret_file", s.ClientSecretFile}, {"sso.user_claim", s.UserClaim},
		{"server.public_url", c.config.Server.PublicURL},
	} {
		if needed[1] == "" {
			c.fault("sso.issuer", "single sign-on needs %s too", needed[0])
		}
	}
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func (c *checker) checkClaims(key string, claims []string) {
	for i, claim := range claims {
		name, value, _ := strings.Cut(claim, "=")
		if name == "" || value == "" || name != strings.TrimSpace(name) || value != strings.TrimSpace(value) {
			c.fault(tomlfile.Element(key, i), `%q is not CLAIM=VALUE with no space around either, such as "groups=batch-admins"`, claim)
		}
	}
}
