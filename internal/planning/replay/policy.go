package replay

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"groupshare/controller/plan"
)

// Policy is a way to share the pool.
type Policy string

// The policies. The first four are baselines; the others are groupshare.
const (
	Private     Policy = "private"
	Pooled      Policy = "pooled"
	Static      Policy = "static"
	Evicting    Policy = "evicting"
	Adaptive    Policy = "adaptive"
	Filler      Policy = "filler"
	Preemptible Policy = "preemptible"
	Default     Policy = "default"
)

// Policies lists every policy.
func Policies() []Policy {
	return []Policy{Private, Pooled, Static, Evicting, Adaptive, Filler, Preemptible, Default}
}

// ParsePolicies finds policies by their names, in any case. No name at all stands for every policy.
func ParsePolicies(names []string) ([]Policy, error) {
	if len(names) == 0 {
		return Policies(), nil
	}
	var policies []Policy
	for _, name := range names {
		policy := Policy(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(Policies(), policy) {
			return nil, fmt.Errorf("there is no policy %q; the policies are %s", name, strings.Trim(fmt.Sprint(Policies()), "[]"))
		}
		if !slices.Contains(policies, policy) {
			policies = append(policies, policy)
		}
	}
	return policies, nil
}

// Meaning says in a few words what the policy does.
func (p Policy) Meaning() string {
	return map[Policy]string{
		Private:     "no sharing",
		Pooled:      "no ownership: the yardstick",
		Static:      "80% shared, no recall",
		Evicting:    "all shared; owners evict guests, who start again",
		Adaptive:    "groupshare: a guarantee, recall, and tuning for the rest",
		Filler:      "adaptive, and every owner allows filler",
		Preemptible: "adaptive, and every owner allows preemptible guests",
		Default:     "groupshare just as the config has it, with no owner deciding anything",
	}[p]
}

func (p Policy) planned() bool {
	return p == Adaptive || p == Filler || p == Preemptible || p == Default
}

// staticRatio is the percentage that Static lends.
const staticRatio = 80

// Never is the time that an owner takes who ignores proposals, or reclaims no lent cores.
const Never = plan.Never

// Options says how to replay a model. Only Policy matters to a baseline.
type Options struct {
	Policy Policy
	// AnswerAfter, if not zero, replaces the standing approval: owners approve each proposal after this long, or Never.
	AnswerAfter time.Duration
	// Caution, if not nil, replaces the config's for every group.
	Caution *int
	// PreemptibleUsers is the percentage of users whose jobs are preemptible under that policy,
	// and ReclaimAfter is how long owners wait there before they reclaim lent cores.
	PreemptibleUsers int
	ReclaimAfter     time.Duration
	// NoWeights turns fair borrowing off, even if the config has it on.
	NoWeights bool
	// Progress, if not nil, is told from time to time how many more jobs have started.
	Progress func(jobs int)
	// Started, if not nil, is told of every start: the job's place in the order of submission, and its node.
	Started func(job int, node string, at time.Time)
}
