package htcondor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"groupshare/internal/pool"
)

// wantsSlot leaves out the scheduler, grid and local universes, and the originals of jobs that a router has copied.
const wantsSlot = `JobStatus == 1 && JobUniverse != 7 && JobUniverse != 9 && JobUniverse != 12 && Managed =!= "External"`

const (
	hostsWanted = "ifThenElse(JobUniverse =?= 11, MinHosts, 1)"
	// unmadeJobs is what a factory holds back only because enough of its jobs are idle.
	unmadeJobs = "ifThenElse(JobMaterializeMaxIdle > 0 && (JobMaterializePaused ?: 0) == 0, " +
		"min({TotalSubmitProcs - JobMaterializeNextProcId, JobMaterializeLimit - JobMaterializeMaxIdle}), 0)"
	// mostAtOnce bounds what one job can count as.
	mostAtOnce  = 1 << 20
	mayLackMore = `JobUniverse =?= 11 || (ConcurrencyLimits ?: "") =!= ""`
)

// likeness is what makes idle jobs alike for matchmaking.
type likeness struct {
	pool.Job
	// autocluster is the schedd's own grouping. Until it has one for a job, the job's cluster stands in.
	autocluster, cluster int
}

// batch is the idle jobs of one likeness.
type batch struct {
	likeness
	count int
	since time.Time
	// unsure says that free cores may not be all that the jobs lack.
	unsure bool
	// newest speaks for the batch, since it is likely to stay the longest.
	newest JobID
	// known is what we found last, and vouched says that the job which it was found for is still here.
	known   *verdict
	vouched bool
}

// Waiting reads a schedd's idle jobs that want a slot, oldest batch first.
//
// Matches is found for a bounded number of batches in each call, the largest first, and is nil until then.
func (t *Tools) Waiting(ctx context.Context, schedd Schedd) ([]pool.Waiting, error) {
	verdicts := t.matcher.recall(schedd)
	batches := map[likeness]*batch{}
	// One row for each job: condor_q -autocluster omits new jobs while the negotiator is stopped.
	cols := slices.Concat(columns("ClusterId", "ProcId", "EnteredCurrentStatus", "AutoClusterId"), jobColumns(), columns(hostsWanted, unmadeJobs, mayLackMore))
	factories := map[int]bool{}
	err := t.query(ctx, queue(schedd, "-constraint", wantsSlot), cols, func(r *row) {
		id, since := JobID{Cluster: r.int(), Proc: r.int()}, r.time()
		like := likeness{autocluster: r.int(), Job: r.job()}
		if like.autocluster == 0 {
			like.cluster = id.Cluster
		}
		b := batches[like]
		if b == nil {
			b = &batch{likeness: like, since: since, known: verdicts[like]}
			batches[like] = b
		}
		jobs, unmade := max(1, int(r.numberUpTo(mostAtOnce))), int(r.numberUpTo(mostAtOnce))
		if unmade > 0 && !factories[id.Cluster] {
			factories[id.Cluster], jobs = true, jobs+unmade
		}
		b.add(id, since, jobs)
		// A factory's jobs come only as fast as its earlier ones start.
		b.unsure = r.flag() || b.unsure || unmade > 0
	})
	if err != nil {
		return nil, err
	}
	if err := t.judge(ctx, schedd, batches); err != nil {
		t.log().Warn("cannot tell which nodes suit some waiting jobs", "schedd", schedd.Name, "error", err)
	}
	t.matcher.remember(schedd, batches)
	return merge(batches), nil
}

func jobColumns() []column {
	return columns("GsGroup", "GsTier", "GsWalltime", "RequestCpus", "RequestMemory", "RequestGPUs", "Owner", "GsUndeclared", "GsPreemptible",
		"MachineAttrGsOwner0", "NumJobStarts")
}

// job reads jobColumns. A request that depends on the node counts as one core.
func (r *row) job() pool.Job {
	job := pool.Job{
		Group: r.name(), Tier: r.name(), Limit: r.duration(), Size: r.resources(),
		User: r.name(), Undeclared: r.flag(), Preemptible: r.flag(),
	}
	lastOwner, starts := r.name(), r.restarts()
	if wasGuest := lastOwner != "" && lastOwner != job.Group; job.Preemptible || job.Undeclared && wasGuest {
		job.Restarts = starts
	}
	job.Size.CPUs = max(job.Size.CPUs, 1)
	return job
}

// restarts reads a number of starts. No rule tells more than MostRestarts apart.
func (r *row) restarts() int { return int(r.numberUpTo(pool.MostRestarts)) }

func (b *batch) add(id JobID, since time.Time, jobs int) {
	b.count += jobs
	if since.Before(b.since) {
		b.since = since
	}
	if id.Compare(b.newest) > 0 {
		b.newest = id
	}
	b.vouched = b.vouched || b.known != nil && b.known.witness == id
}

// merge joins the batches that differ in nothing that a plan looks at.
func merge(batches map[likeness]*batch) []pool.Waiting {
	ordered := make([]*batch, 0, len(batches))
	for _, b := range batches {
		ordered = append(ordered, b)
	}
	slices.SortFunc(ordered, func(a, b *batch) int { return cmp.Or(a.since.Compare(b.since), a.newest.Compare(b.newest)) })

	type key struct {
		pool.Job
		nodes  *nodeList
		unsure bool
	}
	var waiting []pool.Waiting
	at := map[key]int{}
	for _, b := range ordered {
		k := key{Job: b.Job, unsure: b.unsure || b.known == nil || b.known.failed}
		if b.known != nil {
			k.nodes = b.known.nodes
		}
		if i, seen := at[k]; seen {
			waiting[i].Count += b.count
			continue
		}
		at[k] = len(waiting)
		waiting = append(waiting, pool.Waiting{Job: b.Job, Count: b.count, Since: b.since, Matches: k.nodes.set(), Unsure: k.unsure})
	}
	return waiting
}
