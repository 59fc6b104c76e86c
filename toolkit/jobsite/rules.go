package jobsite

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"groupshare/internal/format/prose"
	"groupshare/internal/format/tomlfile"
	"groupshare/internal/format/when"
	"groupshare/internal/htcondor"
	"groupshare/internal/pool"
)

// Group finds a group by its present or a former name, in any case.
func (s *Site) Group(name string) (*Group, error) {
	lower := strings.ToLower(name)
	var names []string
	for i := range s.Groups {
		if g := &s.Groups[i]; g.Name == lower || g.Formerly.Has(lower) {
			return g, nil
		} else if !g.Retired {
			names = append(names, g.Name)
		}
	}
	return nil, fmt.Errorf("there is no group %.40q; %s", name, tomlfile.Suggest(name, names))
}

// GroupsOf returns the groups that a user may submit as. The first is the default.
func (s *Site) GroupsOf(user string) []string {
	var names []string
	for _, g := range s.Groups {
		switch {
		case g.Retired || !g.Members.Has(user):
		case g.Name == s.DefaultGroups[user]:
			names = slices.Insert(names, 0, g.Name)
		default:
			names = append(names, g.Name)
		}
	}
	return names
}

// accountOwner returns the group that an accounting group means, by the most specific name. It is empty for
// one that is open to all, and for one that is not known.
func (s *Site) accountOwner(account string) (group string, known bool) {
	account = strings.ToLower(account) + "."
	if tier, rest, _ := strings.Cut(account, "."); slices.Contains(s.Tiers, tier) {
		account = rest
	}
	longest := 0
	consider := func(owner string, names []string) {
		for _, name := range names {
			if len(name) >= longest && strings.HasPrefix(account, strings.ToLower(name)+".") {
				group, longest = owner, len(name)
			}
		}
	}
	consider("", s.CommonAccounts)
	for _, g := range s.Groups {
		consider(g.Name, g.AllAccounts())
	}
	return group, longest > 0
}

// AccountFor returns the accounting group to give a job for which a command names a group. It is empty if the site
// has none for that group, or if the job's present one is to stay: only another group's gives way.
func (s *Site) AccountFor(group, present string) string {
	if group == "" {
		return ""
	}
	g, err := s.Group(group)
	if err != nil {
		return ""
	}
	if owner, _ := s.accountOwner(present); present != "" && (owner == "" || owner == g.Name) {
		return ""
	}
	return g.Account
}

// Limit returns a group's limit for a tier of the site: zero for none.
func (s *Site) Limit(g *Group, tier string) time.Duration {
	return time.Duration(g.Limits[slices.Index(s.Tiers, tier)]) * time.Second
}

// Resolve fills in the group, tier and limit that the schedd will give a user's job, or says why it will refuse it.
// They stay empty for a user in no group, whose jobs pass unchanged until the site enforces.
// They also stay empty for a pilot's account, whose jobs only the schedd can judge.
func (s *Site) Resolve(user string, ask pool.Job) (pool.Job, error) {
	if slices.ContainsFunc(s.Pilots, func(pattern string) bool { matches, _ := path.Match(pattern, user); return matches }) {
		return pool.Job{Size: ask.Size}, nil
	}
	g, err := s.chooseGroup(user, ask.Group)
	if err != nil {
		return pool.Job{}, err
	}
	if g == nil {
		if ask.Tier != "" || ask.Limit > 0 {
			return pool.Job{}, fmt.Errorf("%s is in no group, and only a group's jobs have a tier or a walltime: leave it out, or ask to be added to a group", user)
		}
		return pool.Job{Size: ask.Size}, nil
	}
	job := pool.Job{Group: g.Name, Size: ask.Size, Undeclared: g.leavesUndeclared(ask.Tier, ask.Limit), Preemptible: g.Preemptible}
	job.Tier, job.Limit, err = s.Grant(g, ask.Tier, ask.Limit)
	return job, err
}

// ResolveSubmission is Resolve for a submission, which may also have an accounting group, and a run time in HTCondor's words.
// It leaves group, tier and limit empty where an accounting group that it does not know may decide.
func (s *Site) ResolveSubmission(user string, ask pool.Job, account string, runtime time.Duration) (pool.Job, error) {
	owner, known := s.accountOwner(account)
	switch {
	case owner != "":
		if _, err := s.Resolve(user, pool.Job{Group: owner, Tier: s.Tiers[0]}); err != nil {
			return pool.Job{}, fmt.Errorf("the accounting group %s: %w", account, err)
		}
		ask.Group = cmp.Or(ask.Group, owner)
	case account != "" && !known && ask.Group == "" && (s.Enforce || ask.Tier == "" && ask.Limit == 0):
		return pool.Job{Size: ask.Size}, nil
	}
	if len(s.GroupsOf(user)) > 0 {
		ask.Limit = cmp.Or(ask.Limit, runtime)
	}
	return s.Resolve(user, ask)
}

func (g *Group) leavesUndeclared(tier string, walltime time.Duration) bool {
	return g.Undeclared && tier == "" && walltime == 0
}

// Grant returns the tier and limit of a group's job that asks for a tier, a walltime, both or neither.
func (s *Site) Grant(g *Group, tier string, walltime time.Duration) (string, time.Duration, error) {
	if g.leavesUndeclared(tier, walltime) {
		return g.DefaultTier, 0, nil
	}
	tier, err := s.chooseTier(g, strings.ToLower(tier), walltime)
	switch {
	case err != nil:
		return "", 0, err
	case tier == s.UnlimitedTier && !g.Unlimited:
		return "", 0, fmt.Errorf("tier %s runs only on its group's own reserved nodes, and %s has none: choose a shorter tier or walltime (%s)",
			tier, g.Name, s.limitedTiers(g))
	}
	return tier, cmp.Or(walltime, s.Limit(g, tier)), nil
}

func (s *Site) chooseGroup(user, name string) (*Group, error) {
	mine := s.GroupsOf(user)
	if name == "" {
		switch {
		case len(mine) > 0:
			return s.Group(mine[0])
		case s.Enforce:
			return nil, fmt.Errorf("every job needs a group, and %s is in none: ask your group's owners to have you added", user)
		}
		return nil, nil
	}
	g, err := s.Group(name)
	if err != nil {
		return nil, err
	}
	yours := "you are in no group: ask its owners to have you added"
	if len(mine) > 0 {
		yours = "your groups: " + strings.Join(mine, ", ")
	}
	switch {
	case g.Retired:
		return nil, fmt.Errorf("group %s is retired; %s", g.Name, yours)
	case !g.Members.Has(user):
		return nil, fmt.Errorf("%s is not a member of %s; %s", user, g.Name, yours)
	}
	return g, nil
}

func (s *Site) chooseTier(g *Group, tier string, walltime time.Duration) (string, error) {
	fits := func(tier string) bool { return s.Limit(g, tier) == 0 || walltime <= s.Limit(g, tier) }
	switch {
	case tier == "" && walltime == 0:
		return g.DefaultTier, nil
	case tier == "":
		if i := slices.IndexFunc(s.Tiers, fits); i >= 0 {
			return s.Tiers[i], nil
		}
		return "", fmt.Errorf("no tier of %s allows a walltime of %s (%s)", g.Name, when.FormatDuration(walltime), s.limitedTiers(g))
	case !slices.Contains(s.Tiers, tier):
		return "", fmt.Errorf("there is no tier %.40q; %s", tier, tomlfile.Suggest(tier, s.Tiers))
	case !fits(tier):
		return "", fmt.Errorf("a walltime of %s is more than the %s of tier %s: give only the walltime, and it gets the tier that fits",
			when.FormatDuration(walltime), when.FormatDuration(s.Limit(g, tier)), tier)
	}
	return tier, nil
}

func (s *Site) limitedTiers(g *Group) string {
	var tiers []string
	for _, tier := range s.Tiers {
		if limit := s.Limit(g, tier); limit > 0 && (g.Unlimited || tier != s.UnlimitedTier) {
			tiers = append(tiers, tier+": "+when.FormatDuration(limit))
		}
	}
	return strings.Join(tiers, ", ")
}

// System returns what a name of an operating system means, and the OpSysAndVer of the nodes if it is one of those.
func (s *Site) System(name string) (meaning System, native string, err error) {
	for known, system := range s.Systems {
		if strings.EqualFold(known, name) {
			return system, "", nil
		}
	}
	names := s.SystemNames()
	i := slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) })
	if i < 0 && len(s.Shapes) > 0 {
		return System{}, "", fmt.Errorf("no node offers the system %.40q; %s", name, tomlfile.Suggest(name, names))
	}
	return System{Requirements: htcondor.OnSystem(name)}, name, nil
}

// SystemNames lists the operating systems that users may ask for.
func (s *Site) SystemNames() []string {
	names := slices.Collect(maps.Keys(s.Systems))
	for _, shape := range s.Shapes {
		if shape.System != "" {
			names = append(names, shape.System)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Fit returns the classes of the nodes that could run a resolved job, on the given system if there is one.
// It fails if there is no such node, unless no node is known at all.
func (s *Site) Fit(job pool.Job, system string) ([]Class, error) {
	if len(s.Shapes) == 0 {
		return nil, nil
	}
	ownOnly := job.Group != "" && job.Tier == s.UnlimitedTier
	var sizes []pool.Resources
	classes := map[string]bool{}
	for _, shape := range s.Shapes {
		if system != "" && !strings.EqualFold(system, shape.System) || ownOnly && !shape.Owners.Has(job.Group) {
			continue
		}
		sizes = append(sizes, shape.Widest)
		if shape.Widest.Covers(job.Size) {
			classes[shape.Class] = true
		}
	}
	if len(classes) > 0 {
		return slices.DeleteFunc(slices.Clone(s.Classes), func(c Class) bool { return !classes[c.Name] }), nil
	}
	nodes := strings.TrimSpace(system + " node")
	if !ownOnly {
		return nil, errors.New(TooLarge(job.Size, sizes, nodes))
	}
	return nil, fmt.Errorf("%s; tier %s runs only on its group's nodes, so a shorter one may help", TooLarge(job.Size, sizes, nodes+" of "+job.Group), job.Tier)
}

// TooLarge says what a job needs that none of the given kind of node has, and what they do have.
func TooLarge(need pool.Resources, sizes []pool.Resources, kind string) string {
	if len(sizes) == 0 {
		return "there is no " + kind
	}
	// Each amount is held against the nodes that have the ones before it.
	var asked []string
	for _, d := range []struct {
		of    func(pool.Resources) int
		words func(int) string
	}{
		{func(r pool.Resources) int { return r.GPUs }, func(n int) string { return prose.Count(n, "GPU") }},
		{func(r pool.Resources) int { return r.CPUs }, func(n int) string { return prose.Count(n, "core") }},
		{func(r pool.Resources) int { return r.MemoryMB }, func(n int) string { return htcondor.FormatMegabytes(n) + " of memory" }},
	} {
		most := d.of(slices.MaxFunc(sizes, func(a, b pool.Resources) int { return cmp.Compare(d.of(a), d.of(b)) }))
		if d.of(need) > most {
			if len(asked) > 0 {
				kind += " with " + strings.Join(asked, " and ")
			}
			if most == 0 {
				return fmt.Sprintf("no %s has %s, or any at all", kind, d.words(d.of(need)))
			}
			return fmt.Sprintf("no %s has %s: ask for %s at most", kind, d.words(d.of(need)), strings.TrimSuffix(d.words(most), " of memory"))
		}
		if fit := slices.DeleteFunc(slices.Clone(sizes), func(r pool.Resources) bool { return d.of(r) < d.of(need) }); len(fit) < len(sizes) {
			sizes, asked = fit, append(asked, d.words(d.of(need)))
		}
	}
	return ""
}
