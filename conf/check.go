package conf

import (
	"net/mail"
	"regexp"
	"slices"
	"strings"
	"time"

	"groupshare/internal/format/hostlist"
	"groupshare/internal/format/tomlfile"
)

// checker collects every fault of a config in one pass.
type checker struct {
	config *Config
	file   *tomlfile.File
}

// fault records a fault at a dotted key, such as "groups.bes.nodes[2]" or "recovery.rules[0].action".
func (c *checker) fault(key, format string, args ...any) { c.file.Fault(key, format, args...) }

// isSet reports whether the file sets a key.
func (c *checker) isSet(key string) bool { return c.file.Has(key) }

func (c *checker) checkAll() {
	config := c.config
	c.checkSite()
	c.checkTiers()
	c.checkClasses()
	c.checkGroups()
	c.checkLabels()
	for _, section := range []interface{ check(*checker) }{
		&config.Server, &config.SSO, &config.HTCondor, &config.Jobs, &config.Recall, &config.Tuning,
		&config.Notices, &config.Toolkit, &config.Accounting, &config.Recovery, &config.Borrowing, &config.Backup,
	} {
		section.check(c)
	}
}

func (c *checker) checkSite() {
	site := &c.config.Site
	if strings.ContainsAny(site.Name, "\r\n") {
		c.fault("site.name", "%q must be one line", site.Name)
	}
	if _, err := time.LoadLocation(site.TimeZone); err != nil {
		c.fault("site.time_zone", `%q is not a time zone such as "Asia/Shanghai" or "UTC"`, site.TimeZone)
	}
	c.checkAddresses("site.admins", site.Admins)
	c.checkPercent("site.minimum_share", site.MinimumShare)
}

func (c *checker) checkTiers() {
	tiers := c.config.Tiers
	if !slices.ContainsFunc(tiers, func(t Tier) bool { return t.Limit.Duration > 0 }) {
		c.fault("tiers", "at least one tier needs a limit: only jobs with a limit can borrow")
	}
	names := map[string]string{}
	for i, tier := range tiers {
		key := tomlfile.Element("tiers", i)
		c.checkName(key+".name", tier.Name)
		c.checkOnce(names, key+".name", tier.Name)
		c.checkWholeSeconds(key+".limit", tier.Limit)
		if i > 0 && !shorter(tiers[i-1].Limit.Duration, tier.Limit.Duration) && !c.file.Unread(tomlfile.Element("tiers", i-1)) {
			c.fault(key+".limit", "%q must be longer than %q before it: list tiers from the shortest, and one with no limit last", tier.Name, tiers[i-1].Name)
		}
	}
}

// shorter compares limits, of which zero is the longest.
func shorter(a, b time.Duration) bool { return a > 0 && (b == 0 || a < b) }

func (c *checker) checkWholeSeconds(key string, limit Duration) {
	if limit.Duration%time.Second != 0 {
		c.fault(key, "%s is not a whole number of seconds", limit)
	}
}

func (c *checker) checkClasses() {
	classes := c.config.Classes
	if len(classes) == 0 {
		c.fault("classes", "there must be a class; leave the key out for gpu and cpu")
	}
	names := map[string]string{}
	for i, class := range classes {
		key := tomlfile.Element("classes", i)
		c.checkName(key+".name", class.Name)
		c.checkOnce(names, key+".name", class.Name)
		c.checkPatterns(key+".nodes", class.Nodes)
		for name, n := range map[string]int{"mem_per_cpu": class.MemPerCPU, "mem_per_gpu": class.MemPerGPU, "cpus_per_gpu": class.CPUsPerGPU} {
			if n < 1 {
				c.fault(key+"."+name, "found %d, want 1 or more", n)
			}
		}
		for name, x := range map[string]float64{
			"min_gpus": float64(class.MinGPUs), "min_mem_per_core": float64(class.MinMemPerCore),
			"cost_per_hour": class.CostPerHour, "watts": class.Watts,
		} {
			if x < 0 {
				c.fault(key+"."+name, "found %v, want 0 or more", x)
			}
		}
		suitsAll := len(class.Nodes) == 0 && class.MinGPUs == 0 && class.MinMemPerCore == 0
		switch last := i == len(classes)-1; {
		case last && !suitsAll:
			c.fault(key, "the last class must suit every node: add one after %q with no nodes, min_gpus or min_mem_per_core", class.Name)
		case !last && suitsAll && !c.file.Unread(key):
			c.fault(key, "%q suits every node, so the classes after it would get none: put it last", class.Name)
		}
	}
}

// Names go unquoted into map files, lists, URLs and accounting groups, where a dot or a comma has a meaning.
var safeName = regexp.MustCompile(`^[a-z][a-z0-9_-]*$`)

const maxNameLength = 32

func (c *checker) checkName(key, name string) {
	switch lower := strings.ToLower(name); {
	case name == "":
		c.fault(key, "a name is needed")
	case len(name) > maxNameLength:
		c.fault(key, "%.60q is longer than %d characters", name, maxNameLength)
	case safeName.MatchString(name):
	case safeName.MatchString(lower):
		c.fault(key, "%q must be in lower case: write %q", name, lower)
	default:
		c.fault(key, "%.60q is not a safe name: use a-z, 0-9, _ and -, beginning with a letter", name)
	}
}

// checkOnce faults a value that seen, which maps values to their keys, already has.
func (c *checker) checkOnce(seen map[string]string, key, value string) {
	if first, taken := seen[value]; taken && value != "" {
		c.fault(key, "%q is already taken by %s at %s", value, first, c.file.Where(first))
		return
	}
	seen[value] = key
}

func (c *checker) checkPercent(key string, n int) {
	if n < 0 || n > 100 {
		c.fault(key, "found %d, want a percentage from 0 to 100", n)
	}
}

func (c *checker) checkAddresses(key string, addresses []string) {
	for i, address := range addresses {
		if parsed, err := mail.ParseAddress(address); err != nil || parsed.Address != address {
			c.fault(tomlfile.Element(key, i), `%q is not a plain mail address such as "li@example.org"`, address)
		}
	}
}

// checkPatterns checks a list of nodes. It returns their matcher, or nil after a fault.
func (c *checker) checkPatterns(key string, patterns []string) *hostlist.Matcher {
	matcher, err := hostlist.Compile(patterns)
	if err == nil {
		return matcher
	}
	total, placed := 0, false
	for i := 0; i < len(patterns) && total <= hostlist.MaxNames; i++ {
		names, err := hostlist.Expand(patterns[i])
		if total += len(names); err != nil {
			c.fault(tomlfile.Element(key, i), "%v", err)
			placed = true
		}
	}
	if !placed {
		c.fault(key, "%v", err)
	}
	return nil
}

func (c *checker) checkTierName(key, name string) {
	var names []string
	for _, tier := range c.config.Tiers {
		names = append(names, tier.Name)
	}
	if !slices.Contains(names, name) {
		c.fault(key, "%q is not a tier; %s", name, tomlfile.Suggest(name, names))
	}
}
