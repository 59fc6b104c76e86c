package replay

import (
	"cmp"
	"hash/crc32"
	"slices"
	"time"

	"groupshare/internal/pool"
)

// Tiers says what the jobs of a workload declare.
type Tiers int

// The ways to choose a tier.
const (
	// Actual is the best case: each job asks for the shortest tier that its true run time fits.
	Actual Tiers = iota
	// Requested goes by the time that the job asked for. One that asked for none counts as under None.
	Requested
	// None has nobody declare anything. Where the job then gets a default tier and outlasts it, it asks for a longer one.
	None
)

// kind is what the pool knows of a job before it has run.
type kind struct {
	pool.Job
	group, tier int
	// billed is the job's recorded size, of which Size may be only the cores.
	billed pool.Resources
	// silent says that the job declares nothing. The baselines give it a tier all the same.
	silent bool
}

// kindOf gives a job the shortest tier that it fits, or else the last.
func (m *Model) kindOf(j *Job, tiers Tiers) kind {
	k, needed := kind{Job: pool.Job{Group: j.Group}, group: m.groupIndex(j.Group)}, j.RunTime
	if tiers == Requested && j.Requested > 0 {
		needed = j.Requested
	} else if k.silent = tiers != Actual; k.silent {
		k.tier = m.defaultTier(j.Group)
	}
	for ; ; k.tier++ {
		k.Tier = m.config.Tiers[k.tier].Name
		if k.Limit = m.config.Limit(j.Group, k.Tier); k.Limit == 0 || needed <= k.Limit || k.tier == len(m.config.Tiers)-1 {
			return k
		}
	}
}

func (m *Model) defaultTier(group string) int {
	name := m.config.DefaultTier(group)
	for i := range m.config.Tiers {
		if m.config.Tiers[i].Name == name {
			return i
		}
	}
	return 0
}

// enrol gives each job the kind that it has under the world's policy. Only ours know undeclared and preemptible jobs.
func (w *world) enrol() {
	willing := w.willingUsers()
	kinds := make([][2]int32, len(w.Model.kinds))
	for i, k := range w.Model.kinds {
		if w.Policy.planned() && k.silent && w.config.Undeclared(k.Group) {
			k.Undeclared, k.Limit, k.tier = true, 0, w.defaultTier(k.Group)
			k.Tier = w.config.Tiers[k.tier].Name
		}
		k.silent = false
		kinds[i][0] = w.indexOf(k)
		k.Preemptible = w.Policy == Preemptible
		kinds[i][1] = w.indexOf(k)
	}
	for i, j := range w.jobs {
		w.fates[i].node, w.fates[i].kind = idle, kinds[j.kind][willing[j.user]]
	}
}

// willingUsers has a 1 for each user whose jobs are preemptible. They are picked by a hash of their names.
func (w *world) willingUsers() []int {
	hash := func(user int) uint32 { return crc32.ChecksumIEEE([]byte(w.users[user])) }
	users := make([]int, len(w.users))
	for i := range users {
		users[i] = i
	}
	slices.SortStableFunc(users, func(a, b int) int { return cmp.Compare(hash(a), hash(b)) })
	willing := make([]int, len(users))
	for _, user := range users[:(len(users)*w.PreemptibleUsers+50)/100] {
		willing[user] = 1
	}
	return willing
}

func (w *world) indexOf(k kind) int32 {
	index, known := w.known[k]
	if !known {
		index = int32(len(w.kinds))
		w.known[k], w.kinds, w.queues = index, append(w.kinds, k), append(w.queues, queue{})
	}
	return index
}

// runTimeOf is how long a job runs: until its end, or its limit.
func (k *kind) runTimeOf(j *Job) time.Duration {
	if k.Limit > 0 {
		return min(j.RunTime, k.Limit)
	}
	return j.RunTime
}
