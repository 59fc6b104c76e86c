// Package explain says in plain words why a job waits or was held, and what would help. It runs nothing.
package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"groupshare/internal/format/prose"
	"groupshare/internal/format/when"
	"groupshare/internal/htcondor"
	"groupshare/internal/pool"
	"groupshare/toolkit/jobsite"
)

// Facts is what an account is made from.
type Facts struct {
	Job htcondor.Job
	htcondor.Circumstances
	// Nodes and Analysis are needed only for a job that wants a slot.
	Nodes    []pool.Node
	Analysis htcondor.Analysis
	// Site is nil if it is not known.
	Site *jobsite.Site
	Now  time.Time
}

// Account is the explanation. Reasons and advice are phrases, with no capital and no full stop.
type Account struct {
	Summary string   `json:"summary"`
	Reasons []Reason `json:"reasons"`
	Advice  []string `json:"advice"`
	// When says by when a waiting job will start, if the controller has told.
	When string `json:"when,omitempty"`
}

// Reason is one thing that keeps the job from running.
type Reason struct {
	Text string `json:"text"`
	// Nodes lists the nodes that it is about, and Details is what the controller adds about them.
	Nodes   []string `json:"nodes,omitempty"`
	Details []string `json:"details,omitempty"`
}

func (a *Account) because(nodes []string, format string, args ...any) {
	a.Reasons = append(a.Reasons, Reason{Text: fmt.Sprintf(format, args...), Nodes: nodes})
}

func (a *Account) advise(format string, args ...any) {
	a.Advice = append(a.Advice, fmt.Sprintf(format, args...))
}

// Explain explains one job.
func Explain(f *Facts) Account {
	a := Account{Reasons: []Reason{}, Advice: []string{}}
	job, since := &f.Job, when.Roughly(max(f.Now.Sub(f.Job.Since), 0).Truncate(time.Second))
	switch {
	case job.OnNode():
		a.Summary = fmt.Sprintf("%s is running", f.title())
		if job.Node != "" {
			a.Summary += " on " + job.Node
		}
	case job.Status == htcondor.Held:
		a.Summary = fmt.Sprintf("%s has been held for %s", f.title(), since)
		f.explainHold(&a)
	case job.Status != htcondor.Idle:
		a.Summary = f.title() + " has ended, and is about to leave the queue"
	default:
		a.Summary = fmt.Sprintf("%s has waited %s", f.title(), since)
		f.explainReturn(&a)
		f.explainWait(&a)
	}
	a.Summary += "."
	return a
}

func (f *Facts) title() string {
	job := &f.Job
	kind := "no group"
	switch {
	case job.Undeclared:
		kind = fmt.Sprintf("group %s, no declared limit", job.Group)
	case job.Limit > 0:
		kind = fmt.Sprintf("group %s, tier %s, limit %s", job.Group, job.Tier, when.FormatDuration(job.Limit))
	case job.Group != "":
		kind = fmt.Sprintf("group %s, tier %s, no limit", job.Group, job.Tier)
	}
	if job.Preemptible {
		kind += ", preemptible"
	}
	return fmt.Sprintf("Job %v (%s; %s)", job.ID, kind, sizeWords(job.Size))
}

func (f *Facts) explainHold(a *Account) {
	release := fmt.Sprintf("groupshare release %v", f.Job.ID)
	switch f.Cause {
	case htcondor.OverLimit:
		a.because(nil, "it reached its limit of %s, and was stopped", spanWords(f.Job.Limit))
		if f.SavedWork {
			a.advise("`%s` lets it go on from the work that it has saved, for as long again", release)
		} else {
			a.advise("%s; it starts again from the beginning", f.moreTime())
		}
	case htcondor.OverMemory:
		a.because(nil, "it used more than the %s of memory that it asked for", htcondor.FormatMegabytes(f.Job.Size.MemoryMB))
		enough := max(2*f.Job.Size.MemoryMB, f.MemoryUsedMB*5/4)
		a.advise("ask for more, as with `groupshare edit %v --memory %d`, then `%s`", f.Job.ID, enough, release)
	case htcondor.OverDisk:
		a.because(nil, "it used more than the %s of disk that it asked for", htcondor.FormatMegabytes(f.DiskMB))
		a.advise("ask for more, as with `groupshare edit %v --disk %d`, then `%s`", f.Job.ID, max(2*f.DiskMB, f.DiskUsedMB*5/4, 1), release)
	case htcondor.ByRequest:
		a.because(nil, "it was held on request")
		a.advise("`%s` lets it go on", release)
	case htcondor.Refused:
		a.because(nil, "the site's rules refuse it")
		a.advise("remove it, and submit it again as the message says")
	case htcondor.BadExecutable:
		a.because(nil, "its program could not be started")
		a.advise("check that the nodes can see and run %s, and the interpreter in its first line; then `%s`", f.Job.Command, release)
	case htcondor.BadInput:
		a.because(nil, "an input file or its working directory could not be read")
		a.advise("put it back or make it readable, then `%s`", release)
	case htcondor.BadOutput:
		a.because(nil, "its output could not be written")
		a.advise("check that the directory exists and has room, and that the job makes every file that it lists; then `%s`", release)
	default:
		a.advise("mend what the message names, then `%s`", release)
	}
	if f.Job.HoldReason != "" {
		a.because(nil, "HTCondor says: %s", f.Job.HoldReason)
	}
}

// moreTime names the shortest tier that gives the job longer.
func (f *Facts) moreTime() string {
	release := ", then release it"
	if f.Irreplaceable {
		release = ""
	}
	if f.Site == nil {
		return "give it a longer limit: " + f.edit("--walltime", "DURATION") + release
	}
	for _, tier := range f.Site.Tiers {
		longer, err := f.Site.Resolve(f.Job.User, pool.Job{Group: f.Job.Group, Tier: tier})
		if err == nil && longer.Group != "" && (longer.Limit == 0 || longer.Limit > f.Job.Limit) {
			allows := "has no limit"
			if longer.Limit > 0 {
				allows = "allows " + spanWords(longer.Limit)
			}
			return fmt.Sprintf("tier %s %s: %s", tier, allows, f.edit("--tier", tier)+release)
		}
	}
	return "no tier of " + f.Job.Group + " allows more: shorten the work or have it save its state"
}

// edit says how to make a change that replaces the job.
func (f *Facts) edit(words ...string) string {
	change := strings.Join(words, " ")
	switch {
	case f.SavedWork:
		return "ask an admin to change it in place, since a copy would lose the work that it has saved"
	case f.DAG != 0:
		return fmt.Sprintf("change the DAG node's submit file to the effect of %s", change)
	case f.Irreplaceable:
		return fmt.Sprintf("remove it, and submit it again with %s", change)
	}
	return fmt.Sprintf("`groupshare edit %v %s`", f.Job.ID, change)
}

// anew returns advice that removes the job, unless that would lose work.
func (f *Facts) anew(advice string) string {
	if f.SavedWork {
		return "change it with `condor_qedit`, since removing it would lose the work that it has saved"
	}
	return advice
}

// explainReturn keeps a job that fails at every start from looking like one that only waits its turn.
func (f *Facts) explainReturn(a *Account) {
	if f.wasReclaimed() {
		f.explainReclaim(a)
		return
	}
	if f.Starts == 0 {
		return
	}
	returned := fmt.Sprintf("it has been sent to a node %s, and is back in the queue", prose.Count(f.Starts, "time"))
	if f.Interruption == "" {
		a.because(nil, "%s", returned)
		return
	}
	a.because(nil, "%s; of the last run HTCondor says: %s", returned, f.Interruption)
	if f.Starts > 1 {
		a.advise("if the message is about the job, its files or its image, it will recur: %s", f.anew("remove the job, mend that and submit it again"))
	}
}

func (f *Facts) explainWait(a *Account) {
	switch {
	case !f.WantsSlot:
		a.because(nil, "it needs no node of this pool: it runs on the access point, or is sent elsewhere")
	case len(f.Nodes) == 0:
		a.because(nil, "the collector knows no node at present")
		a.advise("if that lasts, tell an admin")
	case f.Job.Group == "" && f.Site != nil && f.Site.Enforce:
		a.because(nil, "it has no group, and the nodes now take only jobs that have one")
		a.advise("give it one: %s", f.edit("--group", "GROUP"))
	case len(f.Analysis.Wanted) == 0:
		f.explainImpossible(a)
	default:
		f.explainNodes(a)
	}
}

func (f *Facts) explainImpossible(a *Account) {
	sizes := make([]pool.Resources, len(f.Nodes))
	for i := range f.Nodes {
		sizes[i] = f.Nodes[i].Widest
	}
	const never = "it can never run here: "
	again := f.anew("remove it and submit it again with a request that some node meets")
	switch tooLarge := jobsite.TooLarge(f.Job.Size, sizes, "node"); {
	case tooLarge != "":
		a.because(nil, never+"%s", tooLarge)
		if slices.ContainsFunc(sizes, func(r pool.Resources) bool { return r.CPUs >= f.Job.Size.CPUs && r.GPUs >= f.Job.Size.GPUs }) {
			again = fmt.Sprintf("ask for less: `groupshare edit %v --memory SIZE`", f.Job.ID)
		}
	case len(f.Analysis.Unmet) > 0:
		for _, clause := range f.Analysis.Unmet {
			a.because(nil, never+"no node meets its requirement %s", clause)
		}
	case len(f.Analysis.NotYet) > 0 && !f.Analysis.TooLarge:
		f.explainNotYet(a)
		return
	case f.Analysis.TooLarge && f.Analysis.DiskMB > 0:
		a.because(nil, never+"no node has its %s of disk, or some other resource that it asks for", htcondor.FormatMegabytes(f.Analysis.DiskMB))
	case f.Analysis.TooLarge:
		a.because(nil, never+"no node has the disk, or some other resource, that it asks for")
	default:
		a.because(nil, never+"some node meets each of its requirements, but none meets them all and is large enough")
	}
	a.advise("%s", again)
}

func (f *Facts) explainNotYet(a *Account) {
	if wait := f.Deferred.Sub(f.Now); wait > 0 {
		a.because(nil, "its submit file defers its start, which is %s from now", when.Roughly(wait))
		a.advise("wait: it asks for a node shortly before then")
		return
	}
	for _, clause := range f.Analysis.NotYet {
		a.because(nil, "no node meets its requirement %s at present, which depends on the time", clause)
	}
	a.advise("wait if that time is to come; otherwise %s", f.anew("remove it and submit it again"))
}

func sizeWords(size pool.Resources) string {
	words := prose.Count(size.CPUs, "core")
	if size.GPUs > 0 {
		words += ", " + prose.Count(size.GPUs, "GPU")
	}
	if size.MemoryMB > 0 {
		words += ", " + htcondor.FormatMegabytes(size.MemoryMB)
	}
	return words
}

// spanWords uses the largest unit that is exact, as in "3 days" and "90 minutes".
func spanWords(d time.Duration) string {
	for _, unit := range []struct {
		span time.Duration
		name string
	}{{when.Day, "day"}, {time.Hour, "hour"}, {time.Minute, "minute"}} {
		if d >= unit.span && d%unit.span == 0 {
			return prose.Count(int(d/unit.span), unit.name)
		}
	}
	return prose.Count(int(d/time.Second), "second")
}
