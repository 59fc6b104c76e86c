package conf

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"strings"
	"text/template"
	"unicode"

	"groupshare/internal/pool"
)

// HTCondor says how the generated HTCondor config fits the site's own.
// After a change here, generate and install that config again.
type HTCondor struct {
	// Binary is where groupshare is installed on the nodes and access points.
	Binary string `toml:"binary"`
	// AgentDir is where an agent keeps its files. The account that HTCondor runs as must be able to write there.
	AgentDir string `toml:"agent_dir"`
	// ClientConfig is the file that gives the agents the server's URL and their token.
	ClientConfig string `toml:"client_config"`
	// OrderTiers starts shorter tiers first. If it is false, HTCondor's fair share alone orders jobs of different tiers.
	OrderTiers bool `toml:"order_tiers"`
	// QuotaGroups has no effect, and can be deleted: tiers are ordered whatever quotas the site has.
	QuotaGroups []string `toml:"quota_groups"`
}

func defaultHTCondor() HTCondor {
	return HTCondor{
		Binary:       "/usr/bin/groupshare",
		AgentDir:     "/var/lib/groupshare-agent",
		ClientConfig: "/etc/groupshare/client.toml",
		OrderTiers:   true,
	}
}

// safePath reports whether a path survives HTCondor, which splits a cron job's arguments at spaces and expands $(...) everywhere.
func safePath(path string) bool {
	return strings.HasPrefix(path, "/") && !strings.ContainsAny(path, ` "'$\#,;`) &&
		!strings.ContainsFunc(path, func(r rune) bool { return !unicode.IsPrint(r) })
}

func (s *HTCondor) check(c *checker) {
	for key, path := range map[string]string{"binary": s.Binary, "agent_dir": s.AgentDir, "client_config": s.ClientConfig} {
		if !safePath(path) {
			c.fault("htcondor."+key, `%q must be an absolute path with no space, quote or any of $ \ # , ;`, path)
		}
	}
}

//go:embed condor/*.conf
var condorTemplates embed.FS

// stampEdition begins the stamp of each generated config. It changes when an upgrade must replace the roles' configs in a set order.
const stampEdition = "2_"

// IsEarlierStamp reports whether a daemon's stamp is from the config of an earlier release.
func IsEarlierStamp(stamp string) bool { return stamp != "" && !strings.HasPrefix(stamp, stampEdition) }

// CondorConfig returns the HTCondor config for a role: "manager", "access" or "execute".
// It does not depend on the groups, their members or their limits, which travel in MapFiles.
func (c *Config) CondorConfig(role string) (string, error) {
	daemon, known := map[string]string{"manager": "NEGOTIATOR", "access": "SCHEDD", "execute": "STARTD"}[role]
	if !known {
		return "", fmt.Errorf("%q is not a role: use manager, access or execute", role)
	}
	templates, err := template.New("").Funcs(template.FuncMap{
		"join": strings.Join, "fields": strings.Fields,
		"list":      func(items ...string) []string { return items },
		"resources": func() []string { return []string{"Cpus", "Memory", "GPUs"} },
	}).ParseFS(condorTemplates, "condor/*.conf")
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = templates.ExecuteTemplate(&text, role+".conf", struct {
		*Config
		Role, MapFile                   string
		PreemptibleStarts, MostRestarts int
	}{c, role, mapFile, pool.PreemptibleStarts, pool.MostRestarts})
	if err != nil {
		return "", err
	}
	fingerprint := sha256.Sum256([]byte(text.String()))
	fmt.Fprintf(&text, "\n# By this, groupshare doctor tells whether the host has the present text.\n%[1]s = \"%[2]s\"\n%[3]s_ATTRS = $(%[3]s_ATTRS) %[1]s\n",
		"GsConfig"+strings.ToUpper(role[:1])+role[1:], fmt.Sprintf("%s%x", stampEdition, fingerprint[:6]), daemon)
	return text.String(), nil
}
