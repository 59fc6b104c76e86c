package replay

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"groupshare/conf"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/pool"
)

// rest is the group of all jobs whose own group is not modelled.
const rest = "rest"

// What a derived group keeps and lends, in percent: IHEP's default.
const (
	derivedGuarantee = 20
	derivedRatio     = 80
)

// derivePool makes groups and nodes to suit the jobs, and moves the jobs of small groups to the rest.
func (m *Model) derivePool(jobs []Job, site Site) error {
	if site.Groups < 1 || !(site.Load > 0) {
		return errors.New("the number of groups and the load must be above zero")
	}
	span := float64(jobs[len(jobs)-1].Submit - jobs[0].Submit)
	work := mergeSmallGroups(jobs, site.Groups)
	m.config.Groups = map[string]*conf.Group{}
	for _, name := range slices.Sorted(maps.Keys(work)) {
		nodes := 1.0
		if span > 0 {
			nodes = max(1, math.Round(work[name]/(site.Load*span*float64(site.CoresPerNode))))
		}
		if nodes > float64(maxNodes-len(m.nodes)) {
			return fmt.Errorf("the pool would have over %d nodes; give each more cores, or raise the load", maxNodes)
		}
		m.config.Groups[name] = &conf.Group{Guarantee: conf.Guarantee{Percent: derivedGuarantee}, Ratio: derivedRatio}
		for i := range int(nodes) {
			m.nodes = append(m.nodes, pool.Node{Name: fmt.Sprintf("%s-%06d", name, i), Owner: name, Total: pool.Resources{CPUs: site.CoresPerNode}})
		}
	}
	return nil
}

// mergeSmallGroups leaves at most count groups, and returns the core-seconds of each.
func mergeSmallGroups(jobs []Job, count int) map[string]float64 {
	work := map[string]float64{}
	for i := range jobs {
		work[jobs[i].Group] += float64(jobs[i].Size.CPUs) * jobs[i].RunTime.Seconds()
	}
	names := slices.SortedFunc(maps.Keys(work), func(a, b string) int { return cmp.Or(cmp.Compare(work[b], work[a]), cmp.Compare(a, b)) })
	merged := map[string]float64{}
	kept := 0
	for _, name := range names {
		if name != "" && name != rest && kept < count-1 {
			merged[name] = work[name]
			kept++
		} else {
			merged[rest] += work[name]
		}
	}
	for i := range jobs {
		if _, found := merged[jobs[i].Group]; !found {
			jobs[i].Group = rest
		}
	}
	return merged
}

// configuredPool takes the groups and nodes of the config. Jobs of other groups go to the rest, which owns nothing.
func (m *Model) configuredPool(jobs []Job, site Site, hosts []Host) error {
	m.config.Groups = maps.Clone(site.Config.Groups)
	names := map[string]string{}
	for i := range jobs {
		name, known := names[jobs[i].Group]
		if !known {
			if name = site.Config.Canonical(jobs[i].Group); site.Config.Groups[name] == nil {
				name = rest
			}
			names[jobs[i].Group] = name
			m.config.Groups[name] = cmp.Or(m.config.Groups[name], &conf.Group{})
		}
		if name == rest && jobs[i].Group != rest {
			m.Strangers++
		}
		jobs[i].Group = name
	}
	if site.Nodes != nil {
		m.nodes = slices.Clone(site.Nodes)
		return nil
	}
	seen := make([]string, len(hosts))
	for i := range hosts {
		seen[i] = hosts[i].Name
	}
	for _, group := range site.Config.GroupNames() {
		if len(site.Config.Groups[group].NodeLabels) > 0 {
			return fmt.Errorf("%s has its nodes by node_labels, which only the controller knows: use a copy of the config that lists them in nodes instead", group)
		}
		nodes, err := nodesOf(site.Config.Groups[group].Nodes, seen)
		if err != nil {
			return fmt.Errorf("the nodes of %s: %w", group, err)
		}
		if len(m.nodes)+len(nodes) > maxNodes {
			return fmt.Errorf("the config has over %d nodes", maxNodes)
		}
		for _, name := range nodes {
			m.nodes = append(m.nodes, pool.Node{Name: name, Owner: group, Total: pool.Resources{CPUs: site.CoresPerNode}})
		}
	}
	if site.RecordedSizes {
		m.sizeNodes(hosts)
	}
	return nil
}

// nodesOf lists the nodes that patterns stand for. A glob stands for the hosts seen in the workload.
func nodesOf(patterns, seen []string) ([]string, error) {
	var nodes, globs []string
	for _, pattern := range patterns {
		names, err := hostlist.Expand(pattern)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if hostlist.IsGlob(name) {
				globs = append(globs, name)
			} else {
				nodes = append(nodes, name)
			}
		}
	}
	listed, err := hostlist.Compile(nodes)
	if err != nil {
		return nil, err
	}
	for _, glob := range globs {
		matcher, err := hostlist.Compile([]string{glob})
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(seen, matcher.Match) {
			return nil, fmt.Errorf("%q matches no host in the workload, so its nodes cannot be counted; list them by name or by range", glob)
		}
		for _, host := range seen {
			if matcher.Match(host) && !listed.Match(host) {
				nodes = append(nodes, host)
			}
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes), nil
}
