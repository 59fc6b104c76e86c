// Package conf reads and checks a site's config, and makes the HTCondor config that goes with it.
package conf

import (
	"time"

	"groupshare/internal/format/when"
)

// Config is what the admin intends. Treat a loaded one as read-only.
type Config struct {
	Site     Site     `toml:"site"`
	Server   Server   `toml:"server"`
	SSO      SSO      `toml:"sso"`
	HTCondor HTCondor `toml:"htcondor"`
	Jobs     Jobs     `toml:"jobs"`
	// Tiers are the walltime tiers, in the order in which they are served.
	Tiers []Tier `toml:"tiers"`
	// Classes are the kinds of node. A node is in the first class that suits it.
	Classes []Class `toml:"classes"`
	// Scores are the speeds of the nodes. A node has the first score that names it.
	Scores []Score `toml:"scores"`
	// Groups are the experiments, by name.
	Groups     map[string]*Group `toml:"groups"`
	Recall     Recall            `toml:"recall"`
	Tuning     Tuning            `toml:"tuning"`
	Notices    Notices           `toml:"notices"`
	Toolkit    Toolkit           `toml:"toolkit"`
	Accounting Accounting        `toml:"accounting"`
	Recovery   Recovery          `toml:"recovery"`
	Borrowing  Borrowing         `toml:"borrowing"`
	Backup     Backup            `toml:"backup"`

	index *index
	// labels holds the nodes' labels, which only the controller knows.
	labels map[string]string
	// text is what the config was read from.
	text []byte
}

// Site holds what applies to every group.
type Site struct {
	// Name heads the dashboard and the mails.
	Name string `toml:"name"`
	// TimeZone decides where days and months begin, as in "Asia/Shanghai". The default is the system's.
	TimeZone string `toml:"time_zone"`
	// Admins are the mail addresses of the site's admins.
	Admins []string `toml:"admins"`
	// MinimumShare is the percentage that every group lends even when busy. The guarantee wins over it.
	MinimumShare int `toml:"minimum_share"`
	// MinUID is the lowest user id of an ordinary account. Owners can add no other account to a group.
	MinUID int `toml:"min_uid"`
	// Enforce ends the roll-out: every job needs a group, and a node with no directive admits nothing.
	Enforce bool `toml:"enforce"`
	// OwnerAttribute is the attribute of a node's ad, such as "Experiment", whose value is the node's label. See node_labels.
	OwnerAttribute string `toml:"owner_attribute"`
}

// Group is one experiment.
type Group struct {
	// Owners are the mail addresses of those who decide for the group.
	Owners []string `toml:"owners"`
	// SSOOwners are the claims of single sign-on that make an owner too, each as CLAIM=VALUE, such as "wlcg.groups=/bes/production".
	SSOOwners []string `toml:"sso_owners"`
	// Members are the users who may submit as the group.
	Members []string `toml:"members"`
	// UnixGroups adds the members of these groups, as the system resolves them. Users who have one only as
	// their primary group are found if `getent passwd` lists them, which SSSD does only with enumerate = true.
	UnixGroups []string `toml:"unix_groups"`
	// FixedMembers keeps the group's owners from adding and removing members. Admins still can.
	FixedMembers bool `toml:"fixed_members" json:",omitempty"`
	// Nodes are the group's nodes: names, globs, or ranges such as "bws[001-120]".
	Nodes []string `toml:"nodes"`
	// NodeLabels adds the nodes whose site.owner_attribute has one of these values, unless a group names them in nodes.
	// The controller remembers the choice, and a node that later claims another owner waits for an admin's word.
	NodeLabels []string `toml:"node_labels" json:",omitempty"`
	// Guarantee is what stays reserved within each class: a share of the cores such as "20%", "64 cores", "2 gpus", a count of nodes, or a list of nodes.
	Guarantee Guarantee `toml:"guarantee"`
	// Ratio is the percentage lent until somebody decides the group's ratio. After that an edit changes nothing, and the status says so.
	Ratio int `toml:"ratio"`
	// AnyGuestOnGPUs lets guests that ask for no GPU onto the group's GPU nodes.
	AnyGuestOnGPUs bool `toml:"any_guest_on_gpus"`
	// AccountingGroups are the site's own accounting groups that belong to this group, with their dotted subgroups.
	AccountingGroups []string `toml:"accounting_groups"`
	// DefaultTier is the tier of the group's jobs that give neither a tier nor a duration.
	DefaultTier string `toml:"default_tier"`
	// DefaultPreemptible makes the group's jobs preemptible, unless they say GsPreemptible = false.
	DefaultPreemptible bool `toml:"default_preemptible"`
	// Limits replaces the limits of the tiers that it names, for this group's jobs.
	Limits map[string]Duration `toml:"limits"`
	// FormerNames keeps the history, settings and queued jobs of a renamed group. No other group can take such a name.
	FormerNames []string `toml:"former_names"`
	// VO is the virtual organisation under which the group's work is reported to APEL. Without one it is left out.
	VO string `toml:"vo"`
	// Pledges are what the site has promised the group, for periods that do not overlap.
	Pledges []Pledge `toml:"pledges"`
	// Retired ends new submissions and keeps the history. A retired group owns no nodes.
	Retired bool `toml:"retired"`
}

// Guarantee is the part of a group's nodes that stays reserved. At most one field is set.
type Guarantee struct {
	Count       int
	Percent     int
	Cores, GPUs int `json:",omitempty"`
	// Nodes holds names, globs and ranges.
	Nodes []string
}

// Tier is a class of walltime.
type Tier struct {
	// Name is what users ask for.
	Name string `toml:"name"`
	// Limit is the longest that a job of the tier may run. Leave it out for no limit.
	Limit Duration `toml:"limit"`
}

// Class is a kind of node. Guarantee and ratio hold within each class.
type Class struct {
	// Name is shown in lists and reports.
	Name string `toml:"name"`
	// Nodes limits the class to these names, globs and ranges.
	Nodes []string `toml:"nodes"`
	// MinGPUs limits the class to nodes with at least this many GPUs.
	MinGPUs int `toml:"min_gpus"`
	// MinMemPerCore limits the class to nodes with at least this many MB for each core.
	MinMemPerCore int `toml:"min_mem_per_core"`
	// MemPerCPU is the memory, in MB, that is billed as one CPU.
	MemPerCPU int `toml:"mem_per_cpu"`
	// MemPerGPU is the memory, in MB, that is billed as one GPU.
	MemPerGPU int `toml:"mem_per_gpu"`
	// CPUsPerGPU is the number of CPUs that is billed as one GPU.
	CPUsPerGPU int `toml:"cpus_per_gpu"`
	// CostPerHour is the cost of one billed hour, in the site's currency.
	CostPerHour float64 `toml:"cost_per_hour"`
	// Watts is the power drawn for one billed CPU or GPU.
	Watts float64 `toml:"watts"`
}

// Duration is a span of time, written as "90s", "3h" or "3d".
type Duration struct{ time.Duration }

// UnmarshalText reads a span of time.
func (d *Duration) UnmarshalText(text []byte) error {
	span, err := when.ParseDuration(string(text))
	if err == nil {
		d.Duration = span
	}
	return err
}

// MarshalText writes what UnmarshalText reads.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d Duration) String() string { return when.FormatDuration(d.Duration) }
