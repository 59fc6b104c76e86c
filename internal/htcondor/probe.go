package htcondor

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Probe is a made-up job, which asks for nothing unusual. One with no Group is not enrolled.
type Probe struct {
	Group, User string
	// Account is its accounting_group, if it gives one.
	Account string
	Tier    string
	Limit   time.Duration
}

// ordinaryJob is what every probe has, or is known to lack.
var ordinaryJob = ad{
	"owner": "", "user": `strcat(MY.Owner, "@", TARGET.UidDomain)`, "osuser": "MY.Owner", "acctgroup": "", "acctgroupuser": "", "accountinggroup": "",
	"gsgroup": "", "gstier": "", "gswalltime": "", "requestcpus": "", "requestmemory": "", "requestgpus": "",
	"requestdisk": "1024", "jobuniverse": "5", "jobstatus": "1", "jobprio": "0", "numjobstarts": "0", "qdate": "time()", "imagesize": "1024",
}

// probeSizes are tried for each probe, since a node may be meant for wide jobs or for those that use its GPUs.
var probeSizes = []ad{
	{"requestcpus": "1", "requestmemory": "TARGET.Memory / TARGET.Cpus"},
	{"requestcpus": "1", "requestmemory": "TARGET.Memory / TARGET.Cpus", "requestgpus": "min({1, TARGET.GPUs ?: 0})"},
	{"requestcpus": "min({8, TARGET.Cpus})", "requestmemory": "min({8, TARGET.Cpus}) * TARGET.Memory / TARGET.Cpus"},
	{"requestcpus": "TARGET.Cpus", "requestmemory": "TARGET.Memory", "requestgpus": "TARGET.GPUs ?: 0"},
}

func (p Probe) ad(size ad) ad {
	job := maps.Clone(ordinaryJob)
	maps.Copy(job, size)
	job["owner"] = Quote(p.User)
	if p.Account != "" {
		job["acctgroup"], job["acctgroupuser"], job["accountinggroup"] = Quote(p.Account), Quote(p.User), Quote(p.Account+"."+p.User)
	}
	if p.Group != "" {
		job["gsgroup"], job["gstier"], job["gswalltime"] = Quote(p.Group), Quote(p.Tier), strconv.Itoa(int(p.Limit/time.Second))
	}
	return job
}

// Admission is what the site's own START says to some probes, on nodes that are empty and have no directive. It is read-only.
type Admission struct {
	// Probes leaves out most of the users that no START names.
	Probes []Probe
	Kinds  []SlotKind
}

// SlotKind is the slots whose START cannot tell them apart. A node may have slots of several kinds.
type SlotKind struct {
	Nodes []string
	// Start leaves out our own clause.
	Start []Clause
	// holds says, by probe and by size, with a 1 or a 0 for each clause, which of them hold.
	holds [][]string
}

// Refusals returns the clauses, of those that count, that keep a probe off these slots at the size that fares best.
func (k *SlotKind) Refusals(probe int, counts func(clause int) bool) (fewest []int) {
	for size, holds := range k.holds[probe] {
		var refusing []int
		for clause := range k.Start {
			if holds[clause] != '1' && counts(clause) {
				refusing = append(refusing, clause)
			}
		}
		if size == 0 || len(refusing) < len(fewest) {
			fewest = refusing
		}
	}
	return fewest
}

// admissionMemory is the last answer of Admit.
type admissionMemory struct {
	starts uint64
	time   time.Time
	asked  []Probe
	answer *Admission
}

// Admit has HTCondor try the probes on every node. It asks again only when Nodes has seen a node or a START change,
// or after some minutes.
func (t *Tools) Admit(ctx context.Context, probes []Probe) (*Admission, error) {
	starts, now := t.starts.Load(), t.now()
	if last := t.lastAdmission.Load(); last != nil && last.starts == starts && now.Sub(last.time).Abs() < slotsLife && slices.Equal(last.asked, probes) {
		return last.answer, nil
	}
	slots, err := t.readStarts(ctx)
	if err != nil {
		return nil, err
	}
	a, halves := slots.kindsOfStart()
	a.Probes = worthTrying(probes, a.Kinds)
	if err := t.try(ctx, a, halves, slots); err != nil {
		return nil, err
	}
	t.lastAdmission.Store(&admissionMemory{starts, now, probes, a})
	return a, nil
}

// startsDigest changes with the nodes, their START and their troubles, in whatever order they come.
func (s nodeSet) startsDigest() (digest uint64) {
	for name, n := range s {
		digest += maphash.Comparable(startsSeed, [3]string{name, n.start, string(n.Trouble)})
	}
	return digest
}

var startsSeed = maphash.MakeSeed()

// readStarts reads START, and all that it or a probe may look at on its behalf.
func (t *Tools) readStarts(ctx context.Context) (slots *slotTable, err error) {
	slots, widest := &slotTable{}, Probe{}.ad(probeSizes[len(probeSizes)-1])
	for range mostRounds {
		wanted := slots.reach(widest, "start")
		for _, resource := range []string{"cpus", "memory"} {
			if wanted["requestcpus"] || wanted["requestmemory"] || wanted[resource] { // whenEmpty then gives the whole slot's
				wanted[resource], wanted["request"+resource] = true, true
			}
		}
		if len(wanted) == len(slots.traits) {
			break
		}
		if slots, err = t.readSlots(ctx, 0, wanted); err != nil {
			return nil, err
		}
	}
	return slots, nil
}

// kindsOfStart also returns each kind's half of a joint ad, in which GsHolds says which clauses hold.
func (s *slotTable) kindsOfStart() (a *Admission, halves []string) {
	a = &Admission{}
	kinds := s.groupBy(slices.Sorted(maps.Keys(s.traits)))
	for i, text := range kinds.ads {
		var kind SlotKind
		for _, node := range kinds.nodes[i] {
			kind.Nodes = append(kind.Nodes, s.nodes[node])
		}
		own := func(name string) string {
			if col, known := s.traits[name]; known {
				return kinds.samples[i].exprs[col]
			}
			return ""
		}
		half, holds := side{otherPrefix: jobPrefix, has: func(name string) bool { return own(name) != "" }}, `"+"`
		for _, part := range conjuncts(own("start")) {
			if part != ourClause && part != "true" {
				clause := ReadClause(inline(part, own))
				clause.Text, holds = part, holds+", ifThenElse(ifThenElse("+half.rewrite(part)+`, true, false) =?= true, "1", "0")`
				kind.Start = append(kind.Start, clause)
			}
		}
		a.Kinds, halves = append(a.Kinds, kind), append(halves, text+"GsHolds = strcat("+holds+")\n")
	}
	return a, halves
}

// usersTried is how many of a group's users that no START names stand for the rest.
const usersTried = 3

func worthTrying(probes []Probe, kinds []SlotKind) []Probe {
	named := map[string]bool{}
	for _, kind := range kinds {
		for _, clause := range kind.Start {
			for _, c := range clause.Comparisons {
				named[strings.ToLower(c.Word)] = true
			}
		}
	}
	tried := map[[2]string]int{}
	return slices.DeleteFunc(slices.Clone(probes), func(p Probe) bool {
		if named[strings.ToLower(p.User)] {
			return false
		}
		key := [2]string{p.Group, p.Account}
		tried[key]++
		return tried[key] > usersTried
	})
}

// distinctJobs returns the jobs' halves of the joint ads, and which of them each probe has at each size.
// Jobs that differ in nothing that some START looks at are one.
func distinctJobs(probes []Probe, slots *slotTable) (halves []string, of [][]int) {
	names := slices.Sorted(maps.Keys(slots.traits))
	for _, p := range probes {
		var sizes []int
		for _, size := range probeSizes {
			var b strings.Builder
			job := p.ad(size)
			for _, name := range names {
				if job[name] != "" {
					jobSide(job).write(&b, name, job[name])
				}
			}
			if !slices.Contains(halves, b.String()) {
				halves = append(halves, b.String())
			}
			sizes = append(sizes, slices.Index(halves, b.String()))
		}
		of = append(of, slices.Compact(sizes))
	}
	return halves, of
}

// try fills in which clauses hold, with one run of condor_status.
func (t *Tools) try(ctx context.Context, a *Admission, halves []string, slots *slotTable) error {
	jobs, of := distinctJobs(a.Probes, slots)
	holds := make([]string, len(a.Kinds)*len(jobs))
	var ads []io.Reader
	for i := range holds {
		if kind := i / len(jobs); len(a.Kinds[kind].Start) > 0 {
			ads = append(ads, strings.NewReader(halves[kind]), strings.NewReader(jobs[i%len(jobs)]), strings.NewReader(fmt.Sprintf("GsTry = %d\n\n", i)))
		}
	}
	if len(ads) > 0 {
		c := status("-ads", "-")
		c.stdin = io.MultiReader(ads...)
		err := t.query(ctx, c, columns("GsTry", "GsHolds"), func(r *row) {
			i := min(r.int(), len(holds)-1)
			holds[i] = strings.TrimPrefix(r.name(), "+")
		})
		if err != nil {
			return err
		}
	}
	for k := range a.Kinds {
		kind := &a.Kinds[k]
		kind.holds = make([][]string, len(of))
		for probe, sizes := range of {
			for _, job := range sizes {
				answer := holds[k*len(jobs)+job]
				if len(answer) != len(kind.Start) {
					return errors.New("condor_status could not evaluate the START of " + kind.Nodes[0])
				}
				kind.holds[probe] = append(kind.holds[probe], answer)
			}
		}
	}
	return nil
}
