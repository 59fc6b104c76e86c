// Package jobsite holds what the users' commands know of the site while the controller is down. The server
// makes it, and each access point's agent keeps it in a file. It only lets mistakes be caught early:
// the schedd enforces the rules.
package jobsite

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"groupshare/conf"
	"groupshare/internal/pool"
)

// FileName is the site's file in the agent's directory. Every user must be able to read it.
const FileName = "site.json"

// format rises only with a change that an older reader would misread.
const format = 1

// Site is the content of the file.
type Site struct {
	Format  int  `json:"format"`
	Enforce bool `json:"enforce"`
	// Tiers begins with the shortest.
	Tiers []string `json:"tiers"`
	// UnlimitedTier runs only on its group's reserved nodes, whatever limit a job or a group gives it.
	UnlimitedTier string  `json:"unlimited_tier,omitempty"`
	Groups        []Group `json:"groups"`
	// DefaultGroups holds the default group of each user for whom that is not the first by name.
	DefaultGroups map[string]string `json:"default_groups,omitempty"`
	// CommonAccounts are the accounting groups that are open to all.
	CommonAccounts []string `json:"common_accounts,omitempty"`
	// WarnsOnly says that jobs may run past their limits.
	WarnsOnly bool `json:"warns_only,omitempty"`
	// Pilots holds the patterns of the accounts that get their group by the site's rules.
	Pilots []string `json:"pilots,omitempty"`
	Shapes []Shape  `json:"shapes"`
	// Classes are in the config's order.
	Classes []Class `json:"classes"`
	// Extended holds the limits that admins have given running jobs.
	Extended pool.Extensions `json:"extended,omitempty"`

	SubmitCommands []string          `json:"submit_commands,omitempty"`
	Systems        map[string]System `json:"systems,omitempty"`
	HepWalltimes   map[string]string `json:"hep_walltimes"`
}

// Group is one group, with its rules for jobs.
type Group struct {
	Name        string     `json:"name"`
	Formerly    pool.Names `json:"formerly,omitempty"`
	Retired     bool       `json:"retired,omitempty"`
	Members     pool.Names `json:"members"`
	DefaultTier string     `json:"default_tier"`
	// Undeclared says that a job which asks for nothing has no limit, and only waits with DefaultTier.
	Undeclared bool `json:"undeclared,omitempty"`
	// Preemptible is the default of its jobs.
	Preemptible bool `json:"preemptible,omitempty"`
	// Account is the accounting group that the site has for it, if any.
	Account string `json:"account,omitempty"`
	// Accounts holds the accounting groups that mean this group, beside its names.
	Accounts []string `json:"accounts,omitempty"`
	// Limits holds seconds, in the order of the tiers. Zero is no limit.
	Limits []int64 `json:"limits"`
	// Unlimited says that the group has a node on which UnlimitedTier may run.
	Unlimited bool `json:"unlimited"`
}

// AllAccounts lists the accounting groups that mean the group.
func (g *Group) AllAccounts() []string {
	return slices.Concat(g.Accounts, []string{g.Name}, g.Formerly.List())
}

// siteAccount prefers an accounting group that has a quota, and spells it as the negotiator does.
func (g *Group) siteAccount(quotaGroups []string) string {
	for _, account := range g.AllAccounts() {
		if i := slices.IndexFunc(quotaGroups, func(name string) bool { return strings.EqualFold(name, account) }); i >= 0 {
			return quotaGroups[i]
		}
	}
	return cmp.Or(g.Accounts...)
}

// Shape stands for all the nodes that can take the same jobs.
type Shape struct {
	Class  string         `json:"class"`
	System string         `json:"system"`
	Widest pool.Resources `json:"widest"`
	Owners pool.Names     `json:"owners"`
}

// Class is a class of nodes, with its billing shares.
type Class struct {
	Name string `json:"name"`
	pool.Shares
}

// System is what a name of an operating system means.
type System struct {
	Requirements string `json:"requirements,omitempty"`
	Image        string `json:"image,omitempty"`
}

// New describes a site. The nodes have their Owner and Class. What runs on them does not change the result.
func New(config *conf.Config, facts conf.SiteFacts, nodes []pool.Node) *Site {
	s := &Site{
		Format: format, Enforce: config.Site.Enforce, Shapes: shapesOf(nodes),
		CommonAccounts: config.Jobs.CommonAccountingGroups, WarnsOnly: config.Jobs.AtLimit == "warn",
		SubmitCommands: config.Toolkit.SubmitCommands, Systems: map[string]System{}, HepWalltimes: hepWalltimes(config),
	}
	for _, tier := range config.Tiers {
		s.Tiers = append(s.Tiers, tier.Name)
		if tier.Limit.Duration == 0 {
			s.UnlimitedTier = tier.Name
		}
	}
	for _, rule := range config.Jobs.Rules {
		s.Pilots = append(s.Pilots, rule.Accounts...)
	}
	for _, name := range config.GroupNames() {
		g := config.Groups[name]
		group := Group{
			Name: name, Formerly: pool.NamesOf(g.FormerNames...), Retired: g.Retired, Unlimited: facts.Reserves[name],
			Members: logins(facts.Members[name]), DefaultTier: config.DefaultTier(name), Accounts: g.AccountingGroups,
			Undeclared: config.Undeclared(name), Preemptible: g.DefaultPreemptible,
		}
		group.Account = group.siteAccount(facts.NegotiatorGroups)
		for _, tier := range s.Tiers {
			group.Limits = append(group.Limits, int64(config.Limit(name, tier)/time.Second))
		}
		s.Groups = append(s.Groups, group)
	}
	s.DefaultGroups = s.unusualDefaults(facts.DefaultGroups)
	for _, c := range config.Classes {
		s.Classes = append(s.Classes, Class{c.Name, c.Shares()})
	}
	for name, system := range config.Toolkit.Systems {
		s.Systems[name] = System(system)
	}
	return s
}

// unusualDefaults keeps the file small, since every submission reads it. As in the schedd, a name with a domain prevails.
func (s *Site) unusualDefaults(defaults map[string]string) map[string]string {
	first := map[string]string{}
	for _, g := range slices.Backward(s.Groups) {
		for _, login := range g.Members.List() {
			if !g.Retired {
				first[login] = g.Name
			}
		}
	}
	unusual := map[string]string{}
	for _, user := range slices.Sorted(maps.Keys(defaults)) {
		login, _, _ := strings.Cut(user, "@")
		unusual[login] = defaults[user]
	}
	maps.DeleteFunc(unusual, func(login, group string) bool { return group == first[login] })
	return unusual
}

// logins drops the domains, which only the schedd can check.
func logins(users []string) pool.Names {
	names := make([]string, len(users))
	for i, user := range users {
		names[i], _, _ = strings.Cut(user, "@")
	}
	slices.Sort(names)
	return pool.NamesOf(slices.Compact(names)...)
}

func shapesOf(nodes []pool.Node) []Shape {
	owners := map[Shape]map[string]bool{}
	for i := range nodes {
		n := &nodes[i]
		if n.Widest.CPUs == 0 { // known from the config only
			continue
		}
		shape := Shape{Class: n.Class, System: n.System, Widest: n.Widest}
		if owners[shape] == nil {
			owners[shape] = map[string]bool{}
		}
		if n.Owner != "" {
			owners[shape][n.Owner] = true
		}
	}
	shapes := make([]Shape, 0, len(owners))
	for shape, groups := range owners {
		shape.Owners = pool.NamesOf(slices.Sorted(maps.Keys(groups))...)
		shapes = append(shapes, shape)
	}
	slices.SortFunc(shapes, func(a, b Shape) int {
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.System, b.System), cmp.Compare(a.Widest.CPUs, b.Widest.CPUs),
			cmp.Compare(a.Widest.MemoryMB, b.Widest.MemoryMB), cmp.Compare(a.Widest.GPUs, b.Widest.GPUs))
	})
	return shapes
}

// Encode returns the file's content. Equal sites give equal bytes.
func (s *Site) Encode() []byte {
	data, _ := json.Marshal(s) // plain values cannot fail
	return append(data, '\n')
}

// Load reads the file in an agent's directory.
func Load(dir string) (*Site, error) {
	path := filepath.Join(dir, FileName)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func decode(data []byte) (*Site, error) {
	var s Site
	if err := json.Unmarshal(data, &s); err != nil {
		return nil, err
	}
	if s.Format != format {
		return nil, fmt.Errorf("it has format %d, and this version of groupshare reads format %d", s.Format, format)
	}
	for _, g := range s.Groups {
		if len(g.Limits) != len(s.Tiers) || !slices.Contains(s.Tiers, g.DefaultTier) {
			return nil, fmt.Errorf("the tiers of group %q are not the site's", g.Name)
		}
	}
	for _, c := range s.Classes {
		if min(c.MemPerCPU, c.MemPerGPU, c.CPUsPerGPU) < 1 {
			return nil, fmt.Errorf("class %q lacks a billing share", c.Name)
		}
	}
	return &s, nil
}
