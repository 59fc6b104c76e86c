package explain

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"groupshare/internal/format/prose"
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
)

// roomy returns the nodes that have room for the job, and refuse it only by their directives.
func (f *Facts) roomy(s *survey) []*pool.Node {
	var roomy []*pool.Node
	for _, t := range s.closed {
		for _, n := range t.nodes {
			if n.Trouble == "" && n.Advertised.Mode != "" && f.Analysis.Suited[n.Name] && n.Free.Covers(f.Job.Size) {
				roomy = append(roomy, n)
			}
		}
	}
	return roomy
}

// freeFor counts the free cores of the nodes that would take a job.
func (f *Facts) freeFor(job *pool.Job, nodes []*pool.Node) (free int) {
	for _, n := range nodes {
		if use := n.Advertised.UseOf(n, f.Now); n.Advertised.Judge(job, &use, f.Now) == pool.Admitted {
			free += f.offered(n, job, &use)
		}
	}
	return free
}

// offered leaves out the free cores of a split node that are not lent.
func (f *Facts) offered(n *pool.Node, job *pool.Job, use *pool.Use) int {
	d := &n.Advertised
	if d.LentCPUs == 0 || d.Owns(job.Group) || job.IsPreemptible() && f.Now.Unix() < d.PreemptibleUntil {
		return n.Free.CPUs
	}
	return min(n.Free.CPUs, d.LentCPUs-use.Guests.CPUs)
}

func (f *Facts) advisePreemptible(a *Account, s *survey) {
	if f.Job.Group == "" || f.Job.Preemptible || f.SavedWork {
		return
	}
	job := f.Job.Job
	job.Preemptible, job.Restarts = true, 0
	welcoming := slices.DeleteFunc(f.roomy(s), func(n *pool.Node) bool { return n.Advertised.PreemptibleUntil <= f.Now.Unix() })
	if free := f.freeFor(&job, welcoming); free > 0 {
		a.advise("if it may be evicted and started again, %s would take it: %s", prose.Count(free, "free core"), f.edit("--preemptible"))
	}
}

// adviseShorter names the longest limit with which the job could start now.
func (f *Facts) adviseShorter(a *Account, s *survey) {
	roomy := f.roomy(s)
	for _, shorter := range f.shorterJobs(roomy) {
		if free := f.freeFor(&shorter.Job, roomy); free > 0 {
			a.advise("if it needs %s or less, %s would take it: %s", spanWords(shorter.Limit), prose.Count(free, "free core"), shorter.how)
			return
		}
	}
}

type alternative struct {
	pool.Job
	how string
}

// shorterJobs returns the job as it would be with each shorter limit worth trying, the longest first.
func (f *Facts) shorterJobs(nodes []*pool.Node) []alternative {
	if f.Job.Group == "" || f.SavedWork {
		return nil
	}
	var jobs []alternative
	try := func(ask pool.Job, how string) {
		ask.Group, ask.Size = f.Job.Group, f.Job.Size
		var err error
		if f.Site != nil {
			ask, err = f.Site.Resolve(f.Job.User, ask)
		}
		if err == nil && ask.Limit > 0 && (f.Job.Limit == 0 || ask.Limit < f.Job.Limit) {
			ask.User, ask.Preemptible = f.Job.User, f.Job.Preemptible
			jobs = append(jobs, alternative{ask, how})
		}
	}
	if f.Site != nil {
		for _, tier := range f.Site.Tiers {
			try(pool.Job{Tier: tier}, f.edit("--tier", tier))
		}
	}
	for limit := range f.bounds(nodes) {
		try(pool.Job{Limit: limit}, f.edit("--walltime", when.FormatDuration(limit)))
	}
	slices.SortFunc(jobs, func(a, b alternative) int {
		return cmp.Or(cmp.Compare(b.Limit, a.Limit), strings.Compare(a.how, b.how))
	})
	return jobs
}

// bounds returns the limits that the nodes' directives set. A time of day leaves a margin for starting.
func (f *Facts) bounds(nodes []*pool.Node) map[time.Duration]bool {
	const margin = 10 * time.Minute
	limits := map[time.Duration]bool{}
	for _, n := range nodes {
		limits[secondsOf(n.Advertised.GuestWalltime)] = true
		for _, end := range []int64{n.Advertised.LendUntil, n.Advertised.FinishBy} {
			limits[(time.Unix(end, 0).Sub(f.Now) - margin).Truncate(margin)] = true
		}
	}
	maps.DeleteFunc(limits, func(limit time.Duration, _ bool) bool { return limit <= 0 })
	return limits
}

// adviseSmaller names the most that is free on one node that would take the job.
func (f *Facts) adviseSmaller(a *Account, s *survey) {
	var best pool.Resources
	for _, n := range slices.Concat(s.ownBusy.nodes, s.othersBusy.nodes) {
		fit := pool.Resources{CPUs: min(n.Free.CPUs, f.Job.Size.CPUs), MemoryMB: min(n.Free.MemoryMB, f.Job.Size.MemoryMB), GPUs: f.Job.Size.GPUs}
		if fit.CPUs > 0 && n.Free.MemoryMB > 0 && n.Free.Covers(fit) && cmp.Or(cmp.Compare(fit.CPUs, best.CPUs), cmp.Compare(fit.MemoryMB, best.MemoryMB)) > 0 {
			best = fit
		}
	}
	if best.CPUs > 0 {
		a.advise("a job of %s would find room now", sizeWords(best))
	}
}
