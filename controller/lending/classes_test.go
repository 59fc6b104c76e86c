package lending

import (
	"net/http"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
)

// newMixedSite gives bes two GPU nodes too. One node of each class is guaranteed.
func newMixedSite(t *testing.T) *site {
	s, size := newSite(t), pool.Resources{CPUs: 8, MemoryMB: 16000, GPUs: 4}
	for _, name := range []string{"besgpu1", "besgpu2"} {
		s.snapshot.Nodes = append(s.snapshot.Nodes, pool.Node{Name: name, Owner: "bes", Class: "gpu", Total: size, Free: size, Widest: size})
	}
	s.pass(0)
	return s
}

// queueForGPUs gives juno a backlog that only the GPU nodes could run.
func (s *site) queueForGPUs() {
	s.queue("juno")
	s.snapshot.Waiting[0].Size.GPUs = 1
	s.pass(0)
}

// shared returns the shared cores of bes in the classes cpu and gpu.
func (s *site) shared() [2]int {
	s.pass(0)
	return [2]int{s.Cycle.Result.ClassUsage["cpu"]["bes"].Shared, s.Cycle.Result.ClassUsage["gpu"]["bes"].Shared}
}

func ratioOf(class string, ratio int) api.RatioRequest {
	return api.RatioRequest{Group: "bes", Class: class, Ratio: &ratio}
}

func TestAClassKeepsTheRatioThatItWasGiven(t *testing.T) {
	s := newMixedSite(t)
	for range 2 {
		do(s, Book.SetRatio, ann, ratioOf("GPU", 0))
	}
	s.equal("Class gpu keeps its own ratio of 0%.", do(s, Book.SetRatio, ann, ratioOf("", 50)).Warning)
	s.equal([2]int{10, 0}, s.shared())

	do(s, Book.SetStanding, ann, api.StandingRequest{Group: "bes", Min: new(50), Max: new(100)})
	s.queueForGPUs()
	s.pass(3 * when.Day)
	s.equal([]any{[2]int{10, 0}, "gpu"}, []any{s.shared(), s.open()[0].Class})

	do(s, Book.ResetRatio, ann, api.ClassReset{Group: "bes", Class: "gpu"})
	s.equal([]any{[2]int{10, 8}, 0}, []any{s.shared(), len(s.open())})
	s.equal("ann class-ratio bes: ratio of class gpu from 0% to 50%, which is the group's", s.audit()[0])
	s.equal(1, len(s.told("ratio of class gpu from 20% to 0%")["bo@example.org"]))

	refused(s, Book.SetRatio, ann, ratioOf("fpga", 5), http.StatusNotFound, "the classes are gpu, cpu")
	refused(s, Book.ResetRatio, ann, api.ClassReset{Group: "bes", Class: "fpga"}, http.StatusNotFound, "the classes are gpu, cpu")
}

func TestARatioOfAClassThatIsGoneIsReported(t *testing.T) {
	s := newMixedSite(t)
	do(s, Book.SetRatio, ann, ratioOf("gpu", 0))
	s.configure("[site]", "classes = [{name = 'accel', min_gpus = 1}, {name = 'cpu'}]\n[site]")
	s.pass(0)
	s.equal(1, len(Warnings(s.Cycle)))
	do(s, Book.ResetRatio, ann, api.ClassReset{Group: "bes", Class: "gpu"})
	s.pass(0)
	s.equal(0, len(Warnings(s.Cycle)))
}

func TestAProposalIsForTheClassThatIsWanted(t *testing.T) {
	s := newMixedSite(t)
	s.queue("juno")
	s.pass(3 * when.Day)
	p := s.open()[0]
	s.equal([]any{"cpu", 80, 12}, []any{p.Class, p.To, p.Cores})
	s.equal(1, len(s.told("lend 80% of class cpu in place of 20%?")["ann@example.org"]))

	t.Log("a refusal for one class does not silence another")
	do(s, Book.Reject, ann, no)
	s.queueForGPUs()
	s.pass(3 * when.Day)
	p = s.open()[0]
	s.equal([]any{"gpu", 50, 6}, []any{p.Class, p.To, p.Cores})
	refused(s, Book.Approve, ann, api.ProposalApproval{ID: 2, Approval: api.Approval{Ratio: new(60)}}, http.StatusConflict, "now leaves 50%")

	t.Log("an approval for a time ends for its class alone")
	until := s.Now.Add(time.Hour)
	do(s, Book.Approve, ann, api.ProposalApproval{ID: 2, Approval: api.Approval{Until: until}})
	do(s, Book.SetRatio, ann, ratioOf("cpu", 40))
	terms := s.terms()
	s.equal([]any{[2]int{8, 8}, time.Time{}, until}, []any{s.shared(), terms.Until, terms.Classes[0].Until})
	s.pass(time.Hour)
	s.equal([2]int{8, 2}, s.shared())
}

func TestTheGroupsRatioOverridesWhatWasTuned(t *testing.T) {
	s := newMixedSite(t)
	do(s, Book.SetStanding, ann, api.StandingRequest{Group: "bes", Min: new(0), Max: new(100)})
	s.queue("juno")
	s.pass(12 * time.Hour)
	s.equal([]any{[2]int{16, 2}, 20}, []any{s.shared(), s.terms().Ratio})
	do(s, Book.SetStanding, ann, api.StandingRequest{Group: "bes", Min: new(0), Max: new(50)})
	s.equal([2]int{10, 2}, s.shared())
	do(s, Book.SetRatio, ann, ratioOf("", 20))
	s.equal([2]int{4, 2}, s.shared())
	s.equal("ann ratio bes: ratio from 20% to 20%, and the ratio of class cpu from 50% to 20%", s.audit()[0])
}
