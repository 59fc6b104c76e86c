package admission

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"groupshare/conf"
	"groupshare/controller"
	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/htcondor"
	"groupshare/internal/pool"
)

// Service tells the cycle which nodes refuse guests.
type Service struct {
	// Admit tries made-up jobs on the nodes. Without it, no node is known to refuse.
	Admit func(context.Context, []htcondor.Probe) (*htcondor.Admission, error)
	Log   hclog.Logger

	last atomic.Pointer[finding]
	// refusals belongs to the cycle.
	refusals map[string]refusing
}

// refusing is a node's clause, with when it was found, and when a guest that it admits after all was last seen.
type refusing struct {
	clause          string
	found, excepted time.Time
}

// exceptionLife bridges the time between a guest's match and the collector's news of it.
const exceptionLife = 2 * time.Minute

// finding is the clause with which each node refuses all guests.
type finding struct {
	config  *conf.Config
	answer  *htcondor.Admission
	clauses map[string]string
}

// Refresh asks HTCondor, which may be slow. If that fails, the last answer stands.
func (s *Service) Refresh(ctx context.Context, config *conf.Config, members map[string][]string) {
	if s.Admit == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, config.Server.QueryTimeout.Duration)
	defer cancel()
	answer, err := s.Admit(ctx, Probes(config, members))
	if err != nil {
		s.Log.Warn("cannot tell which nodes refuse guests; the last answer stands", "error", err)
		return
	}
	if last := s.last.Load(); last != nil && last.config == config && last.answer == answer {
		return
	}
	clauses := map[string]string{}
	for node, verdict := range Judge(config, members, answer) {
		if verdict.Guests != "" {
			clauses[node] = verdict.Guests
		}
	}
	s.last.Store(&finding{config, answer, clauses})
}

// Mark sets RefusesGuests in a new snapshot. Real jobs count for more than made-up ones: a node lends from when a guest
// waits that it would admit, until the last such guest has left.
func (s *Service) Mark(snapshot *pool.Snapshot, now time.Time) {
	last, refusals := s.last.Load(), map[string]refusing{}
	if last == nil {
		return
	}
	for i := range snapshot.Nodes {
		node := &snapshot.Nodes[i]
		clause, r := last.clauses[node.Name], s.refusals[node.Name]
		if clause == "" || node.Trouble != "" && node.Trouble != pool.Left {
			continue
		}
		if r.clause != clause {
			r = refusing{clause: clause, found: now}
		}
		admitted := func(run pool.Run) bool { return run.Group != node.Owner && run.Group != "" && run.Start.After(r.found) }
		if slices.ContainsFunc(node.Runs, admitted) || guestWaitsFor(node, snapshot.Waiting) {
			r.excepted = now
		}
		refusals[node.Name], node.RefusesGuests = r, now.Sub(r.excepted) >= exceptionLife
	}
	s.refusals = refusals
}

func guestWaitsFor(node *pool.Node, waiting []pool.Waiting) bool {
	for i := range waiting {
		if w := &waiting[i]; w.Group != node.Owner && w.Group != "" && (w.Matches != nil || !w.Unsure) && w.CanRunOn(node) {
			return true
		}
	}
	return false
}

// Warnings tells of the cores that their owners would lend, if the nodes let them.
func (s *Service) Warnings(c *controller.Cycle) (warnings []api.Warning) {
	last, alike := s.last.Load(), map[[2]string][]string{}
	for i := range c.Snapshot.Nodes {
		node := &c.Snapshot.Nodes[i]
		if node.RefusesGuests && c.Result.Nodes[i].Cores.Kept > 0 && last.clauses[node.Name] != "" && c.Terms[node.Owner].Ratio+c.Config.Site.MinimumShare > 0 {
			key := [2]string{node.Owner, last.clauses[node.Name]}
			alike[key] = append(alike[key], node.Name)
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(alike), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		warnings = append(warnings, api.Warnf("nodes?q="+url.QueryEscape("refuses guests"),
			"%s cannot lend %s, whose own START refuses guests: %.200s. `groupshare doctor` says what to do", key[0], hostlist.Abbreviate(alike[key]), key[1]))
	}
	return warnings
}
