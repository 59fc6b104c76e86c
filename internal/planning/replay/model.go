package replay

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"groupshare/conf"
	"groupshare/internal/pool"
)

// Limits on a model, which keep a replay within memory.
const (
	maxNodes        = 100_000
	MaxCoresPerNode = 4096
	maxJobs         = 50_000_000
)

// Site says what a workload is replayed on.
type Site struct {
	// Config gives the tiers and the settings. If it has groups, it gives them and their nodes too.
	Config *conf.Config
	// Nodes, if set, are the config's nodes, each with its Name, Owner and Total. Only then do memory
	// and GPUs count in matching.
	Nodes []pool.Node
	// CoresPerNode is the size of every node when Nodes is not set. With RecordedSizes, the config's nodes have
	// the sizes that a history shows, as far as it does.
	CoresPerNode  int
	RecordedSizes bool
	// JobCores, if not zero, is the most cores of a job. A wider one is cut, as is one that is wider than every node.
	JobCores int
	// Groups and Load derive the groups and their nodes when the config has none: the Groups-1 largest and
	// one for the rest, each with the nodes that its own work would fill to Load.
	Groups int
	Load   float64
	Tiers  Tiers
}

// Model is a workload on a pool, ready to be replayed any number of times, also at once.
type Model struct {
	config *conf.Config
	groups []string
	nodes  []pool.Node
	kinds  []kind
	users  []string
	tiers  Tiers
	// jobs is in order of submission.
	jobs []job

	// LeftOut counts the recorded jobs with no run time or no processors, and Unfit those that no node could run.
	LeftOut, Unfit int
	// Strangers counts those of a group that the config lacks, and Stopped those that end at their limit.
	Strangers, Stopped int
	// estimated counts the nodes whose size is a guess from the history.
	estimated int
	credits   []string
}

type job struct {
	submit     int64
	runTime    int32
	kind, user int32
}

// Jobs is the number of jobs, after the wide ones were cut.
func (m *Model) Jobs() int { return len(m.jobs) }

// PoolNodes returns a copy of the nodes. With Config it makes a Site that more nodes can be added to.
func (m *Model) PoolNodes() []pool.Node { return slices.Clone(m.nodes) }

// Config returns the site's config, with the groups that are modelled.
func (m *Model) Config() *conf.Config { return m.config }

// Span returns the times of the first and the last submission.
func (m *Model) Span() (first, last time.Time) {
	return time.Unix(m.jobs[0].submit, 0).UTC(), time.Unix(m.jobs[len(m.jobs)-1].submit, 0).UTC()
}

// NewModel puts a trace on a site. It alters neither.
func NewModel(trace *Trace, site Site) (*Model, error) {
	jobs := slices.DeleteFunc(slices.Clone(trace.Jobs), func(j Job) bool { return j.RunTime < time.Second || j.Size.CPUs <= 0 })
	if len(jobs) == 0 {
		return nil, fmt.Errorf("none of the workload's %d jobs has both a run time and processors", trace.Skipped.Count()+len(trace.Jobs))
	}
	slices.SortStableFunc(jobs, func(a, b Job) int { return cmp.Compare(a.Submit, b.Submit) })
	if site.Nodes == nil && (site.CoresPerNode < 1 || site.CoresPerNode > MaxCoresPerNode) {
		return nil, fmt.Errorf("a node must have from 1 to %d cores, not %d", MaxCoresPerNode, site.CoresPerNode)
	}

	config := *site.Config
	m := &Model{config: &config, tiers: site.Tiers, LeftOut: trace.Skipped.Count() + len(trace.Jobs) - len(jobs), credits: trace.Credits}
	var err error
	if len(config.Groups) == 0 {
		err = m.derivePool(jobs, site)
	} else {
		err = m.configuredPool(jobs, site, trace.Hosts)
	}
	if err == nil {
		err = m.finishPool()
	}
	if err == nil {
		err = m.addJobs(jobs, site)
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

// addJobs cuts the jobs to the size of a node, and gives each its tier.
func (m *Model) addJobs(jobs []Job, site Site) error {
	widest, total := 0, 0
	for i := range m.nodes {
		widest = max(widest, m.nodes[i].Total.CPUs)
	}
	widest = min(widest, cmp.Or(site.JobCores, widest))
	for i := range jobs {
		total += (jobs[i].Size.CPUs + widest - 1) / widest
	}
	if total > maxJobs {
		return fmt.Errorf("cut to %d cores, the workload has %d jobs; the limit is %d", widest, total, maxJobs)
	}
	m.jobs = make([]job, 0, total)
	kinds := kindIndex{Model: m, known: map[kind]int32{}, coresOnly: site.Nodes == nil}
	users := map[string]int32{}
	for i := range jobs {
		j := &jobs[i]
		whole := m.kindOf(j, site.Tiers)
		runTime := whole.runTimeOf(j)
		if runTime < j.RunTime {
			m.Stopped++
		}
		user, known := users[j.User]
		if !known {
			user = int32(len(m.users))
			users[j.User], m.users = user, append(m.users, j.User)
		}
		for left := j.Size.CPUs; left > 0; left -= widest {
			k := kinds.find(whole, partOf(j.Size, min(left, widest)))
			if k == unfit {
				m.Unfit++
				break
			}
			m.jobs = append(m.jobs, job{submit: j.Submit, runTime: int32(min(runTime/time.Second, math.MaxInt32)), kind: k, user: user})
		}
	}
	if len(m.jobs) == 0 {
		return errors.New("no node could run any of the workload's jobs")
	}
	return nil
}

// partOf is the part of a job's size that goes with some of its cores.
func partOf(size pool.Resources, cores int) pool.Resources {
	return pool.Resources{CPUs: cores, MemoryMB: size.MemoryMB * cores / size.CPUs, GPUs: (size.GPUs*cores + size.CPUs - 1) / size.CPUs}
}

const unfit = -1

// kindIndex numbers the kinds of job.
type kindIndex struct {
	*Model
	known     map[kind]int32
	coresOnly bool
}

func (x *kindIndex) find(k kind, size pool.Resources) int32 {
	if k.Size, k.billed = size, size; x.coresOnly {
		k.Size = pool.Resources{CPUs: size.CPUs}
	}
	index, known := x.known[k]
	if !known {
		index = unfit
		if slices.ContainsFunc(x.nodes, func(n pool.Node) bool { return n.Total.Covers(k.Size) }) {
			index, x.kinds = int32(len(x.kinds)), append(x.kinds, k)
		}
		x.known[k] = index
	}
	return index
}

// finishPool completes the nodes and lists the groups.
func (m *Model) finishPool() error {
	if len(m.nodes) == 0 {
		return errors.New("no group of the config has nodes")
	}
	m.groups = slices.Sorted(maps.Keys(m.config.Groups))
	slices.SortFunc(m.nodes, func(a, b pool.Node) int { return cmp.Compare(a.Name, b.Name) })
	for i, n := range m.nodes {
		if m.config.Groups[n.Owner] == nil || n.Total.CPUs < 1 || n.Total.CPUs > MaxCoresPerNode {
			return fmt.Errorf("node %s needs an owner from the config, and from 1 to %d cores", n.Name, MaxCoresPerNode)
		}
		class := m.config.ClassOf(n.Name, n.Total).Name
		m.nodes[i] = pool.Node{Name: n.Name, Owner: m.groups[m.groupIndex(n.Owner)], Class: class, Total: n.Total, Free: n.Total, Widest: n.Total}
	}
	return nil
}

func (m *Model) groupIndex(name string) int {
	i, _ := slices.BinarySearch(m.groups, name)
	return i
}
