package explain

import (
	"slices"

	"groupshare/internal/format/prose"
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
)

// wasReclaimed reports whether the job's last run was as a guest that could be reclaimed, and ended as a reclaim does.
// A node cannot say why it evicts, so this rules out the other reasons that we know of.
func (f *Facts) wasReclaimed() bool {
	job, run := &f.Job, f.Evicted
	if run.Owner == "" || run.Owner == job.Group || !job.Preemptible && !job.Undeclared || job.Limit > 0 && run.After > job.Limit {
		return false
	}
	return !slices.ContainsFunc(f.Nodes, func(n pool.Node) bool {
		return n.Name == run.Node && (n.Advertised.Mode == pool.Out || n.Advertised.Owns(job.Group))
	})
}

func (f *Facts) explainReclaim(a *Account) {
	job, run := &f.Job, f.Evicted
	because, goesOn := "because", "it starts again from the beginning, unless it saved its work"
	if !run.ByPolicy {
		because = "most likely because"
	}
	if f.SavedWork {
		goesOn = "it goes on from any work that it saved"
	}
	a.because(nil, "it was evicted from %s after %s, %s %s reclaimed the cores; %s", run.Node, when.Roughly(run.After), because, run.Owner, goesOn)
	if job.Preemptible && !job.IsPreemptible() {
		a.because(nil, "after %s it no longer counts as preemptible, so that it is not evicted for ever", prose.Count(pool.PreemptibleStarts, "start"))
	}
}
