package conf

import (
	"slices"
	"strings"
	"time"

	"groupshare/internal/format/tomlfile"
	"groupshare/internal/format/when"
)

// Recovery says when nodes leave the pool and come back.
type Recovery struct {
	// Rules say what an alert does; the first that matches decides. With no rule, severity "critical" means "out".
	// With rules, an alert that matches none does nothing.
	Rules []AlertRule `toml:"rules"`
	// NodeLabels are the labels that may name an alert's node. The first that the alert has is used,
	// but an "instance" or an IP address that is no node gives way to a later one.
	NodeLabels []string `toml:"node_labels"`
	// Sources says how long each kind of monitor may be silent about a problem.
	Sources AlertSources `toml:"sources"`

	// PoolLimit caps the nodes that are cordoned automatically at one time. Further removals wait.
	PoolLimit RemovalLimit `toml:"pool_limit"`
	// GroupLimit caps them within each group.
	GroupLimit RemovalLimit `toml:"group_limit"`
	// GroupLimits replaces group_limit for the groups that it names.
	GroupLimits map[string]RemovalLimit `toml:"group_limits"`

	// HealthyFor is how long a problem must stay away before its node returns. It doubles with each further failure.
	HealthyFor Duration `toml:"healthy_for"`
	// MaxFailures is the failure from which on a node returns only when an admin releases it: 1 to 20.
	MaxFailures int `toml:"max_failures"`
	// ForgetAfter is how long a node must be in before its failures are forgotten.
	ForgetAfter Duration `toml:"forget_after"`

	// BlackHoles says when a node counts as one that devours jobs.
	BlackHoles BlackHoles `toml:"black_holes"`

	// NoticeDelay is the quiet that ends a burst of changes, which is told in one notice. A burst that
	// does not end is told after ten times as long.
	NoticeDelay Duration `toml:"notice_delay"`
	// KeepHistory is how long the history and the downtime of nodes are kept.
	KeepHistory Duration `toml:"keep_history"`
}

// AlertRule maps alerts to an action. It matches when all of its conditions do. Conditions ignore case,
// and may hold * and ?.
type AlertRule struct {
	// Source is alertmanager, grafana, zabbix, nagios, icinga, nhc or json.
	Source string `toml:"source"`
	// Name is the alert's name: Prometheus's alertname, Nagios's service, Zabbix's problem.
	Name string `toml:"name"`
	// Severity is the alert's severity, such as "critical" or "warning".
	Severity string `toml:"severity"`
	// Labels must all be on the alert, with these values.
	Labels map[string]string `toml:"labels"`

	// Action is "out" (evict the jobs), "drain" (let them finish), "bar" (keep some groups off) or "ignore".
	Action string `toml:"action"`
	// Deadline turns a drain into "out" after this long. Leave it out to wait for every job.
	Deadline Duration `toml:"deadline"`
	// Groups are those that "bar" keeps off the node.
	Groups []string `toml:"groups"`
	// GroupLabel is a label whose value names a group for "bar".
	GroupLabel string `toml:"group_label"`
}

// AlertSources holds the times of each kind of monitor.
type AlertSources struct {
	// Alertmanager repeats a firing alert, but never resolves one that ends while silenced.
	Alertmanager Silence `toml:"alertmanager"`
	// Grafana behaves as Alertmanager does.
	Grafana Silence `toml:"grafana"`
	// Zabbix tells of a problem once.
	Zabbix Silence `toml:"zabbix"`
	// Nagios tells of a problem once.
	Nagios Silence `toml:"nagios"`
	// Icinga tells of a problem once.
	Icinga Silence `toml:"icinga"`
	// NHC repeats itself on every run. It runs on the node, so its silence is no sign of health.
	NHC Silence `toml:"nhc"`
	// JSON is the plain hook. An alert's own ttl_seconds replaces expire_after.
	JSON Silence `toml:"json"`
}

// Silence says what it means when a monitor stops mentioning a problem.
type Silence struct {
	// StaleAfter is the silence after which the cordon is shown as stale; "0" for never.
	StaleAfter Duration `toml:"stale_after"`
	// ExpireAfter is the silence after which the problem counts as over; "0" for never.
	ExpireAfter Duration `toml:"expire_after"`
}

// RemovalLimit is a cap on automatic removals. Where both fields are set, the lower cap holds.
type RemovalLimit struct {
	// Nodes is the cap as a count; 0 for none.
	Nodes int `toml:"nodes"`
	// Percent is the cap as a share of the nodes, rounded up; 0 for none.
	Percent int `toml:"percent"`
}

// BlackHoles tunes the search for nodes on which jobs fail fast while they succeed elsewhere.
type BlackHoles struct {
	// Action is "out", "drain" or "ignore".
	Action string `toml:"action"`
	// Fast is the run time below which a failure counts.
	Fast Duration `toml:"fast"`
	// Failures is how many fast failures mark a node. It takes half as many again if the users' jobs have
	// not yet succeeded elsewhere since the failures began, but did so just before.
	Failures int `toml:"failures"`
	// Users is the least number of users whose jobs must fail there: 2 or more.
	Users int `toml:"users"`
	// Window is how long a run counts as evidence, and how long a black hole is held to last.
	Window Duration `toml:"window"`
}

func defaultRecovery() Recovery {
	// Alertmanager and Grafana repeat every four hours by default: one missed repeat is stale. Nothing expires, since
	// admins silence an alert for just as long as its node is broken.
	repeating := Silence{StaleAfter: Duration{5 * time.Hour}}
	once := Silence{StaleAfter: Duration{7 * when.Day}}
	return Recovery{
		NodeLabels: []string{"node", "instance", "host", "hostname"},
		Sources: AlertSources{
			Alertmanager: repeating, Grafana: repeating, Zabbix: once, Nagios: once, Icinga: once, JSON: once,
			NHC: Silence{StaleAfter: Duration{2 * time.Hour}},
		},
		PoolLimit:   RemovalLimit{Percent: 20},
		GroupLimit:  RemovalLimit{Percent: 50},
		HealthyFor:  Duration{10 * time.Minute},
		MaxFailures: 5,
		ForgetAfter: Duration{3 * when.Day},
		BlackHoles:  BlackHoles{Action: "out", Fast: Duration{time.Minute}, Failures: 10, Users: 2, Window: Duration{30 * time.Minute}},
		NoticeDelay: Duration{time.Minute},
		KeepHistory: Duration{400 * when.Day},
	}
}

func (s *Recovery) check(c *checker) {
	for i, rule := range s.Rules {
		rule.check(c, tomlfile.Element("recovery.rules", i))
	}
	if len(s.NodeLabels) == 0 {
		c.fault("recovery.node_labels", `at least one label is needed, such as "instance"`)
	}
	s.PoolLimit.check(c, "recovery.pool_limit")
	s.GroupLimit.check(c, "recovery.group_limit")
	for group, limit := range s.GroupLimits {
		checkRecoveryGroup(c, "recovery.group_limits."+group, group)
		limit.check(c, "recovery.group_limits."+group)
	}
	if s.MaxFailures < 1 || s.MaxFailures > 20 {
		c.fault("recovery.max_failures", "found %d, want 1 to 20", s.MaxFailures)
	}
	if s.HealthyFor.Duration > 30*when.Day {
		c.fault("recovery.healthy_for", "found %s, want 30d or less", s.HealthyFor)
	}
	if s.KeepHistory.Duration < when.Day {
		c.fault("recovery.keep_history", "found %s, want 1d or more", s.KeepHistory)
	}
	s.BlackHoles.check(c)
}

func (r *AlertRule) check(c *checker, key string) {
	checkRecoveryChoice(c, key+".action", r.Action, "out", "drain", "bar", "ignore")
	if r.Source != "" && !strings.ContainsAny(r.Source, "*?") {
		kind, _, _ := strings.Cut(strings.ToLower(r.Source), ":")
		checkRecoveryChoice(c, key+".source", kind, "alertmanager", "grafana", "zabbix", "nagios", "icinga", "nhc", "json")
	}
	if r.Source == "" && r.Name == "" && r.Severity == "" && len(r.Labels) == 0 && r.Action != "ignore" {
		c.fault(key, `the rule would match every alert: give a source, name, severity or labels, or name = "*" if you mean that`)
	}
	if r.Deadline.Duration != 0 && r.Action != "drain" {
		c.fault(key+".deadline", `only action = "drain" has a deadline`)
	}
	switch names := len(r.Groups) > 0 || r.GroupLabel != ""; {
	case r.Action == "bar" && !names:
		c.fault(key+".action", `"bar" needs groups or group_label`)
	case r.Action != "bar" && names:
		c.fault(key+".action", `groups and group_label go with action = "bar", not %q`, r.Action)
	}
	for i, group := range r.Groups {
		checkRecoveryGroup(c, tomlfile.Element(key+".groups", i), group)
	}
}

func (l RemovalLimit) check(c *checker, key string) {
	c.checkPercent(key+".percent", l.Percent)
	if l.Nodes < 0 {
		c.fault(key+".nodes", "found %d, want 0 or more", l.Nodes)
	}
	if l == (RemovalLimit{}) {
		c.fault(key, "set nodes or percent: percent = 100 lifts the cap, and `groupshare node pause` stops all removals")
	}
}

func (b *BlackHoles) check(c *checker) {
	const key = "recovery.black_holes."
	checkRecoveryChoice(c, key+"action", b.Action, "out", "drain", "ignore")
	if b.Failures < 4 || b.Failures > 1000 {
		c.fault(key+"failures", "found %d, want 4 to 1000", b.Failures)
	}
	if b.Users < 2 {
		c.fault(key+"users", "found %d, want 2 or more: one user's broken jobs must remove no node", b.Users)
	}
	if b.Fast.Duration <= 0 || b.Fast.Duration >= b.Window.Duration {
		c.fault(key+"fast", "found %s, want more than zero and less than the window of %s", b.Fast, b.Window)
	}
}

func checkRecoveryChoice(c *checker, key, value string, choices ...string) {
	if !slices.Contains(choices, value) {
		c.fault(key, "%q is not allowed; %s", value, tomlfile.Suggest(value, choices))
	}
}

func checkRecoveryGroup(c *checker, key, group string) {
	if c.config.Groups[group] == nil {
		c.fault(key, "%q is not a group; %s", group, tomlfile.Suggest(group, c.config.GroupNames()))
	}
}
