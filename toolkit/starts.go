package toolkit

import (
	"cmp"
	"context"
	"slices"
	"time"

	"groupshare/internal/api"
)

// startPatience is how long a listing waits for the controller.
const startPatience = 2 * time.Second

// Start says when a waiting job has cores on its group's own nodes at the latest. It is zero where that is not known.
type Start struct {
	By time.Time `json:"starts_by,omitzero"`
	// Unbounded says that there is no such time.
	Unbounded bool `json:"start_unbounded,omitempty"`
}

// WaitsInGroup reports whether the job could have a Start.
func (j *Job) WaitsInGroup() bool { return j.State == Idle && j.Group != "" }

// AddStarts fills in the Start of waiting jobs. It asks the controller, which alone sees every queue.
// Named says that the jobs were picked by their IDs, so that others like them may wait in front.
func (c *Client) AddStarts(ctx context.Context, conn api.Conn, jobs []Job, named bool) error {
	batches, err := batchesOf(ctx, conn, jobs)
	if err != nil || len(batches) == 0 {
		return err
	}
	queue := jobs
	if named {
		filter := Filter{State: Idle, User: jobs[0].User}
		if slices.ContainsFunc(jobs, func(j Job) bool { return j.User != filter.User }) {
			filter.User = ""
		}
		if queue, err = c.Jobs(ctx, filter); err != nil {
			return err
		}
	}
	starts := startsOf(queue, batches)
	for i := range jobs {
		if jobs[i].Start = starts[jobs[i].ID]; !jobs[i].By.IsZero() {
			jobs[i].By = jobs[i].By.In(c.now().Location())
		}
	}
	return nil
}

// kind is what tells which of the controller's batches a job is in.
type kind struct {
	group, user, tier    string
	limitSeconds         int64
	preemptible          bool
	cpus, memoryMB, gpus int
}

func batchesOf(ctx context.Context, conn api.Conn, jobs []Job) (map[kind][]api.Start, error) {
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	batches, asked := map[kind][]api.Start{}, map[string]bool{}
	for i := range jobs {
		group := jobs[i].Group
		if !jobs[i].WaitsInGroup() || asked[group] {
			continue
		}
		asked[group] = true
		starts, err := api.ListStarts.Call(ctx, conn, api.TermsGroup{Group: group})
		if err != nil {
			return nil, err
		}
		for _, s := range starts {
			k := kind{group, s.User, s.Tier, s.LimitSeconds, s.Preemptible, s.CPUs, s.MemoryMB, s.GPUs}
			batches[k] = append(batches[k], s)
		}
	}
	return batches, nil
}

// startsOf gives, by ID, the starts of a queue's jobs, which are in the order of their IDs.
func startsOf(queue []Job, batches map[kind][]api.Start) map[string]Start {
	alike := map[kind][]*Job{}
	for i := range queue {
		if j := &queue[i]; j.WaitsInGroup() {
			k := kind{j.Group, j.User, j.Tier, j.LimitSeconds, j.Preemptible, j.CPUs, j.MemoryMB, j.GPUs}
			alike[k] = append(alike[k], j)
		}
	}
	starts := map[string]Start{}
	for k, jobs := range alike {
		seen := 0
		for _, batch := range batches[k] {
			seen += batch.Jobs
		}
		// The controller has yet to see the newest jobs. Those that it knows from other queues may all go first.
		jobs = jobs[:min(seen, len(jobs))]
		slices.SortStableFunc(jobs, func(a, b *Job) int { return cmp.Compare(b.Priority, a.Priority) })
		for i, j := range jobs {
			starts[j.ID] = latestStart(batches[k], seen-len(jobs)+i+1)
		}
	}
	return starts
}

// latestStart is the start of the nth job of a kind. Batches of one kind differ in their requirements, and it may be in any.
func latestStart(batches []api.Start, n int) (latest Start) {
	for _, batch := range batches {
		by := batch.By(min(n, batch.Jobs))
		if by.IsZero() {
			return Start{Unbounded: true}
		}
		if by.After(latest.By) {
			latest.By = by
		}
	}
	return latest
}
