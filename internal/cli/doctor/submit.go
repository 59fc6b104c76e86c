package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"groupshare/conf"
	"groupshare/internal/htcondor"
	"groupshare/internal/pool"
)

const (
	// trialLimit is short enough for any node that lends at all, and long enough for a container to start.
	trialLimit = 5 * time.Minute
	// trialNodes bounds the nodes that a job's requirements name.
	trialNodes = 50
	trialPoll  = 2 * time.Second
)

// Trial proves that lending works, with a real job as a guest on each other group's nodes of each class.
type Trial struct {
	Config *conf.Config
	Tools  *htcondor.Tools
	Schedd htcondor.Schedd
	// User submits the jobs, as a member of one of Groups.
	User   string
	Groups []string
	// Patience is how long the jobs may take to start and end.
	Patience time.Duration
}

// guest is one job of a trial.
type guest struct {
	owner, class, group string
	nodes               []string
	gpus                int
	id                  htcondor.JobID
}

func (g *guest) String() string {
	return fmt.Sprintf("job %v of %s, a guest on %s's %s nodes,", g.id, g.group, g.owner, g.class)
}

// Run submits the jobs, waits for them, and removes them again.
func (t *Trial) Run(ctx context.Context) []Finding {
	e := &exam{name: "submit"}
	if len(t.Groups) == 0 {
		e.find(Fault, "Run it on an access point, as a member of a group.", "%s is in no group, and so cannot be a guest", t.User)
		return e.findings
	}
	nodes, err := t.Tools.Nodes(ctx)
	if err != nil {
		e.find(Fault, "See that condor_status works here.", "the pool cannot be read: %v", err)
		return e.findings
	}
	var queued []*guest
	for _, g := range t.guests(nodes) {
		if len(g.nodes) == 0 {
			e.find(Warning, "`groupshare nodes --group "+g.owner+"` says why. Try again when some are.", "no lent core of %s's %s nodes is free for a guest of %s", g.owner, g.class, g.group)
		} else if err := t.submit(ctx, g); err != nil {
			e.find(Fault, "Run it on an access point, as a user who may submit there.", "a guest for %s's %s nodes was not accepted: %v", g.owner, g.class, err)
		} else {
			queued = append(queued, g)
		}
	}
	if len(queued) == 0 {
		e.find(Fault, "A guest needs free cores that another group lends.", "no job was submitted, so nothing is proven")
		return e.findings
	}
	t.await(ctx, e, slices.Clone(queued))
	if _, err := t.Tools.Act(context.WithoutCancel(ctx), t.Schedd, htcondor.Remove, idsOf(queued)...); err != nil {
		e.find(Warning, "They leave the queue by themselves.", "the jobs could not be removed: %v", err)
	}
	return e.findings
}

func idsOf(guests []*guest) (ids []htcondor.JobID) {
	for _, g := range guests {
		ids = append(ids, g.id)
	}
	return ids
}

// guests has one for each group and class that the user could borrow from, with the nodes whose directive would admit it now.
func (t *Trial) guests(nodes []pool.Node) []*guest {
	found := map[string]*guest{}
	for i := range nodes {
		node, d := &nodes[i], &nodes[i].Advertised
		other := slices.IndexFunc(t.Groups, func(group string) bool { return !d.Owns(group) })
		if d.Owner == "" || other < 0 {
			continue
		}
		class := t.Config.ClassOf(node.Name, node.Total).Name
		g := cmp.Or(found[d.Owner+" "+class], &guest{owner: d.Owner, class: class, group: t.Groups[other]})
		found[d.Owner+" "+class] = g
		if len(g.nodes) == 0 {
			g.gpus = min(1, node.Total.GPUs)
		}
		job := g.job()
		if d.Mode == pool.Shared && node.Trouble == "" && node.Free.Covers(job.Size) && len(g.nodes) < trialNodes && admits(node, &job) {
			g.nodes = append(g.nodes, node.Name)
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b *guest) int { return cmp.Or(cmp.Compare(a.owner, b.owner), cmp.Compare(a.class, b.class)) })
}

func admits(node *pool.Node, job *pool.Job) bool {
	now := time.Now()
	use := node.Advertised.UseOf(node, now)
	return node.Advertised.Judge(job, &use, now) == pool.Admitted
}

func (g *guest) job() pool.Job {
	return pool.Job{Group: g.group, Limit: trialLimit, Size: pool.Resources{CPUs: 1, MemoryMB: 128, GPUs: g.gpus}}
}

func (t *Trial) submit(ctx context.Context, g *guest) error {
	var d htcondor.Description
	// A job that has ended stays until it is seen. If we are killed, it leaves by itself.
	kept := int((t.Patience + time.Minute).Seconds())
	for _, line := range []string{
		"executable = /bin/true", "transfer_executable = false", "should_transfer_files = yes", "initialdir = /", "request_disk = 1024", "batch_name = groupshare-doctor",
		fmt.Sprintf("leave_in_queue = JobStatus == 4 && time() - QDate < %d", kept), fmt.Sprintf("periodic_remove = time() - QDate > %d", kept),
	} {
		d.Raw(line)
	}
	d.Ask(g.job())
	var anyNode []string
	for _, node := range g.nodes {
		anyNode = append(anyNode, "TARGET.Machine == "+htcondor.Quote(node))
	}
	d.Require(strings.Join(anyNode, " || "))
	d.Raw("queue")
	lines, err := d.Lines()
	if err != nil {
		return err
	}
	clusters, err := t.Tools.Submit(ctx, t.Schedd, htcondor.Submission{Lines: lines})
	if err == nil {
		g.id = htcondor.JobID{Cluster: clusters[0].ID}
	}
	return err
}

// await adds a finding for each guest.
func (t *Trial) await(ctx context.Context, e *exam, guests []*guest) {
	guests = slices.DeleteFunc(guests, func(g *guest) bool { return t.cannotMatch(ctx, e, g) })
	for deadline := time.Now().Add(t.Patience); len(guests) > 0; {
		select {
		case <-ctx.Done():
		case <-time.After(trialPoll):
		}
		jobs, err := t.Tools.Jobs(ctx, t.Schedd, htcondor.Selection{IDs: idsOf(guests)})
		if err != nil {
			e.find(Fault, "Try again.", "cannot follow the jobs: %v", err)
			return
		}
		guests = slices.DeleteFunc(guests, func(g *guest) bool {
			switch at := slices.IndexFunc(jobs, func(j *htcondor.Job) bool { return j.ID == g.id }); {
			case at < 0 || jobs[at].Status == htcondor.Removed:
				e.find(Fault, fmt.Sprintf("`condor_history -l %v` says why.", g.id), "%v was removed", g)
			case jobs[at].Status == htcondor.Completed:
				e.find(OK, "", "%v ran to its end", g)
			case jobs[at].Status == htcondor.Held:
				e.findOn(g.nodes, Fault, "Mend that, since other guests would be held too.", "%v was held: %s", g, jobs[at].HoldReason)
			case time.Now().After(deadline):
				why, _ := t.Tools.Circumstances(ctx, t.Schedd, g.id) // it only adds a word
				e.findOn(g.nodes, Fault, "Others may have taken the cores: try again, or with a longer --wait. If they stay idle, look at the negotiator's quotas and its log.",
					"%v has not run in %v; the negotiator says: %s", g, t.Patience, cmp.Or(why.Rejection, "nothing"))
			default:
				return false
			}
			return true
		})
	}
}

// cannotMatch adds a finding for a job that would wait for ever.
func (t *Trial) cannotMatch(ctx context.Context, e *exam, g *guest) bool {
	switch a, err := t.Tools.Analyze(ctx, t.Schedd, g.id); {
	case err != nil || a.Wanted == nil || len(a.Suited) > 0:
		return false
	case len(a.Wanted) > 0:
		e.findOn(g.nodes, Fault, "See `condor_config_val START` there.", "%v is refused by their own START", g)
	default:
		e.findOn(g.nodes, Fault, "Take out the transform, or the APPEND_REQUIREMENTS, that keeps jobs on their group's nodes.",
			"%v was given requirements by the access point that those nodes do not meet", g)
	}
	return true
}
