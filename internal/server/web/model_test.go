package web_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/htcondor"
	"groupshare/internal/pool"
)

// modelGroup is a group of a modelled pool, whose demand is a multiple of its cores that swings with time.
type modelGroup struct {
	name         string
	nodes, ratio int
	demand       float64
}

const nodeCores = 32

// Each model has one group, juno, that idles while others wait, and so gets a proposal.
func tinyModel() []modelGroup {
	return []modelGroup{{"bes", 3, 67, 2.5}, {"cms", 3, 67, 0.8}, {"juno", 3, 34, 0.1}}
}

func siteModel() []modelGroup {
	return []modelGroup{
		{"atlas", 46, 80, 0.7}, {"bes", 100, 80, 2.2}, {"cepc", 34, 80, 0.9}, {"cms", 52, 80, 0.6},
		{"hxmt", 18, 60, 0.45}, {"juno", 60, 40, 0.16}, {"lhaaso", 96, 80, 0.7},
	}
}

func largeModel() []modelGroup {
	groups := []modelGroup{{"bes", 50, 80, 2}, {"juno", 50, 40, 0.15}}
	for i := range 198 {
		groups = append(groups, modelGroup{fmt.Sprintf("exp%03d", i), 50 + 26*(i%3-1), 80, 0.5 + float64(i*7%11)/10})
	}
	return groups
}

func (g modelGroup) node(i int) string { return fmt.Sprintf("%s%03d.example.org", g.name, i+1) }

func (g modelGroup) wants(place int, t time.Time) int {
	// Counting from now makes the load the same whenever a test runs.
	days, phase := time.Until(t).Round(time.Minute).Hours()/24, float64(place*place)
	swing := min(1.7, 1/g.demand) // the busiest always wait
	wave := func(period float64) float64 { return math.Sin(2*math.Pi*days/period + phase) }
	return int(float64(g.nodes*nodeCores) * g.demand * (1 + swing*(0.22*wave(1)+0.16*wave(5.3)+0.1*wave(47)+0.07*wave(0.23)+0.03*wave(0.061))))
}

// usageAt lends each group's spare shared cores to the groups that want more, in proportion.
func usageAt(groups []modelGroup, t time.Time) map[string]pool.Usage {
	usage, spare, excess := map[string]pool.Usage{}, 0, 0
	for i, g := range groups {
		u := pool.Usage{Owned: g.nodes * nodeCores, Guaranteed: (g.nodes + 4) / 5 * nodeCores, Shared: g.nodes * g.ratio / 100 * nodeCores}
		u.Reserved, u.OwnUse = u.Owned-u.Shared, min(g.wants(i, t), u.Owned)
		u.IdleReserved, u.IdleShared, u.Waiting = max(0, u.Reserved-u.OwnUse), min(u.Shared, u.Owned-u.OwnUse), g.wants(i, t)-u.OwnUse
		usage[g.name], spare, excess = u, spare+u.IdleShared, excess+u.Waiting
	}
	moved := min(spare*19/20, excess)
	for name, u := range usage {
		u.Lent, u.Borrowed = u.IdleShared*moved/max(spare, 1), u.Waiting*moved/max(excess, 1)
		u.IdleShared, u.Running, u.Waiting = u.IdleShared-u.Lent, u.OwnUse+u.Borrowed, u.Waiting-u.Borrowed
		u.WaitingToBorrow, u.WaitingJobs = u.Waiting, u.Waiting/jobCores
		usage[name] = u
	}
	return usage
}

// modelPool stands in for HTCondor.
type modelPool struct {
	mu      sync.Mutex
	nodes   []pool.Node
	waiting []pool.Waiting
	down    bool
}

func newModelPool(groups []modelGroup) *modelPool {
	p, size := &modelPool{}, pool.Resources{CPUs: nodeCores, MemoryMB: nodeCores * 4000}
	for _, g := range groups {
		for i := range g.nodes {
			p.nodes = append(p.nodes, pool.Node{Name: g.node(i), Total: size, Free: size, Widest: size})
		}
	}
	slices.SortFunc(p.nodes, func(a, b pool.Node) int { return strings.Compare(a.Name, b.Name) })
	return p
}

const jobCores = 4

// load makes the nodes follow their directives, and runs the jobs of usage: owners' first on reserved nodes.
func (p *modelPool) load(told []api.Node, usage map[string]pool.Usage, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.nodes = slices.Clone(p.nodes)
	job := func(group string) pool.Job {
		return pool.Job{Group: group, Tier: "short", Limit: 3 * when.Day, Size: pool.Resources{CPUs: jobCores, MemoryMB: 8000}}
	}
	var guests []string
	for group, u := range usage {
		guests = append(guests, slices.Repeat([]string{group}, u.Borrowed/jobCores)...)
		if u.Waiting >= jobCores {
			p.waiting = append(p.waiting, pool.Waiting{Job: job(group), Count: u.Waiting / jobCores, Since: now})
			p.waiting[len(p.waiting)-1].User = "wang"
		}
	}
	slices.Sort(guests)
	for _, mode := range []pool.Mode{pool.Reserved, pool.Shared} {
		for i := range p.nodes {
			node, u := &p.nodes[i], usage[told[i].Owner]
			node.Advertised = told[i].Directive
			for told[i].Mode == mode && node.Free.CPUs > 0 {
				group := told[i].Owner
				if u.OwnUse -= jobCores; u.OwnUse < 0 {
					if mode != pool.Shared || u.Lent < jobCores || len(guests) == 0 {
						break
					}
					pick := i * 7919 % len(guests)
					group, guests[pick] = guests[pick], guests[len(guests)-1]
					guests, u.Lent = guests[:len(guests)-1], u.Lent-jobCores
				}
				n := i*8 + len(node.Runs)
				user := []string{"li", "wang", "zhang", "chen", "rossi", "novak"}[n*n%31%6]
				node.Runs = append(node.Runs, pool.Run{Job: job(group), ID: fmt.Sprintf("ap1#%d.0", n), Start: now.Add(-time.Duration(n%977) * time.Minute)})
				node.Runs[len(node.Runs)-1].User = user
				node.Free = node.Free.Minus(job(group).Size)
			}
			usage[told[i].Owner] = u
		}
	}
}

func (p *modelPool) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = true
}

func (p *modelPool) Collector(context.Context) (htcondor.CollectorInfo, error) {
	return htcondor.CollectorInfo{Started: time.Unix(1, 0), Schedds: []htcondor.Schedd{{Name: "ap1"}}}, nil
}

func (p *modelPool) Nodes(context.Context) ([]pool.Node, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.nodes), nil
}

func (p *modelPool) Waiting(context.Context, htcondor.Schedd) ([]pool.Waiting, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.down {
		return nil, errors.New("connection refused")
	}
	return slices.Clone(p.waiting), nil
}

func (*modelPool) Negotiator(context.Context) (htcondor.NegotiatorInfo, error) {
	return htcondor.NegotiatorInfo{}, nil
}
