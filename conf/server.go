package conf

import (
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"groupshare/internal/format/tomlfile"
)

// Server holds the settings of `groupshare serve`.
type Server struct {
	// Listen is the address of the API and the dashboard. Changing it needs a restart.
	Listen string `toml:"listen"`
	// PublicURL is where people reach the server, with the path prefix of any reverse proxy. Links in mails begin with it.
	PublicURL string `toml:"public_url"`
	// TLSCert is the file of the certificate chain. SIGHUP reads it again.
	TLSCert string `toml:"tls_cert"`
	// TLSKey is the file of the certificate's key.
	TLSKey string `toml:"tls_key"`
	// AllowPlainHTTP waives TLS on an address other than loopback. Tokens then cross the network in clear.
	AllowPlainHTTP bool `toml:"allow_plain_http"`
	// AnonymousRead lets anyone who reaches the server see status, reports and the dashboard with no token.
	AnonymousRead bool `toml:"anonymous_read"`
	// Store is the bbolt file. Changing it needs a restart.
	Store string `toml:"store"`
	// Schedule says when a cycle runs, as a cron line or "@every 30s". Any change also starts one.
	Schedule string `toml:"schedule"`
	// QueryTimeout is how long a collector or schedd may take to answer before it counts as stale.
	QueryTimeout Duration `toml:"query_timeout"`
	// GoneAfter is how long a node may be absent from the collector before another takes its place.
	// Keep it above HTCondor's UPDATE_INTERVAL.
	GoneAfter Duration `toml:"gone_after"`
	// ForgetScheddAfter is how long a schedd may fail to answer before its last queue stops counting, and the plan goes on without it.
	ForgetScheddAfter Duration `toml:"forget_schedd_after"`
	// IgnoreSchedds names schedds that are never asked, such as those that only flock in.
	IgnoreSchedds []string `toml:"ignore_schedds"`
	// MembersEvery is how often Unix groups are looked up again.
	MembersEvery Duration `toml:"members_every"`
	// ObeyWithin is how long a node may take to advertise its directive before it counts as unhealthy.
	ObeyWithin Duration `toml:"obey_within"`
	// Tokens are provisioned from files, for sites that deal out secrets by configuration management.
	Tokens []Token `toml:"tokens"`
}

// Token is a token whose secret is in a file.
type Token struct {
	// Name stands for the token in the audit log.
	Name string `toml:"name"`
	// Role is admin, owner, viewer, monitor, agent (with which nodes join) or access (with which access points join).
	Role string `toml:"role"`
	// Group is the group of an owner's token.
	Group string `toml:"group"`
	// File holds the secret: one line of at least 24 characters.
	File string `toml:"file"`
	// Expires is the day, such as 2027-06-30, at whose start the token stops working.
	Expires string `toml:"expires"`
}

// Expiry returns when the token stops working, or zero for never.
func (t Token) Expiry(zone *time.Location) time.Time {
	day, _ := time.ParseInLocation(time.DateOnly, t.Expires, zone) // a loaded config has a date or nothing
	return day
}

func defaultServer() Server {
	return Server{
		Listen:       "127.0.0.1:9680",
		Store:        "/var/lib/groupshare/groupshare.db",
		Schedule:     "@every 30s",
		QueryTimeout: Duration{time.Minute},
		// A fresh collector hears from each node within UPDATE_INTERVAL, five minutes by default.
		GoneAfter:         Duration{6 * time.Minute},
		ObeyWithin:        Duration{2 * time.Minute},
		ForgetScheddAfter: Duration{time.Hour},
		MembersEvery:      Duration{time.Minute},
	}
}

func (s *Server) check(c *checker) {
	if (s.TLSCert == "") != (s.TLSKey == "") {
		c.fault("server.tls_cert", "tls_cert and tls_key go together: set both or neither")
	}
	host, _, err := net.SplitHostPort(s.Listen)
	switch {
	case err != nil:
		c.fault("server.listen", "%q is not HOST:PORT", s.Listen)
	case !isLoopback(host) && s.TLSCert == "" && !s.AllowPlainHTTP:
		c.fault("server.listen", "%q is not loopback, so it needs tls_cert and tls_key, or allow_plain_http = true", s.Listen)
	}
	if u, err := url.Parse(s.PublicURL); s.PublicURL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		c.fault("server.public_url", "%q is not an http or https URL", s.PublicURL)
	}
	if s.Store == "" {
		c.fault("server.store", "the store needs a file name")
	}
	c.checkSchedule("server.schedule", s.Schedule)
	for key, d := range map[string]Duration{
		"query_timeout": s.QueryTimeout, "gone_after": s.GoneAfter, "obey_within": s.ObeyWithin,
		"forget_schedd_after": s.ForgetScheddAfter, "members_every": s.MembersEvery,
	} {
		if d.Duration <= 0 {
			c.fault("server."+key, "must be longer than zero")
		}
	}
	names := map[string]string{}
	for i, token := range s.Tokens {
		key := tomlfile.Element("server.tokens", i)
		c.checkOnce(names, key+".name", token.Name)
		token.check(c, key)
	}
}

func (t Token) check(c *checker, key string) {
	if t.Name == "" || t.File == "" {
		c.fault(key, "a token needs a name and a file")
	}
	if t.Expires != "" && t.Expiry(time.UTC).IsZero() {
		c.fault(key+".expires", "%q is not a date such as 2027-06-30", t.Expires)
	}
	if roles := []string{"admin", "owner", "monitor", "agent", "access", "viewer"}; !slices.Contains(roles, t.Role) {
		c.fault(key+".role", "%q is no role: choose one of %v", t.Role, roles)
	}
	switch {
	case t.Role == "owner" && c.config.Groups[c.config.Canonical(t.Group)] == nil:
		c.fault(key+".group", "an owner's token needs a group, and %q is not one of %v", t.Group, c.config.GroupNames())
	case t.Role != "owner" && t.Group != "":
		c.fault(key+".group", "only an owner's token has a group")
	}
}

func (c *checker) checkSchedule(key, line string) {
	// The parser panics on a zone with nothing after it.
	if strings.Contains(line, "TZ=") {
		c.fault(key, "%q names a zone, but schedules follow site.time_zone", line)
	} else if schedule, err := cron.ParseStandard(line); err != nil {
		c.fault(key, "%q is neither a cron line nor like \"@every 30s\": %v", line, err)
	} else if schedule.Next(time.Unix(0, 0)).IsZero() {
		c.fault(key, "%q never comes", line)
	}
}
