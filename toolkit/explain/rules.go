package explain

import (
	"slices"
	"strings"
	"time"

	"groupshare/internal/pool"
)

// verdict is how a node stands towards the job.
type verdict struct {
	// rule says what keeps the job off, as in "240 cores are free but <rule>". It is empty if only room is lacking.
	rule string
	// ahead says whom the node's next free cores are for.
	ahead string
	// passes says that the rule ends as other jobs start or end.
	passes bool
}

func (f *Facts) judge(n *pool.Node) verdict {
	d := &n.Advertised
	switch {
	case n.Trouble == pool.Drained:
		return verdict{rule: "are being drained by HTCondor"}
	case n.Trouble != "":
		return verdict{rule: "refuse all work"}
	case !f.Analysis.Suited[n.Name]:
		return verdict{rule: "are closed to it by the site's own policy (START)"}
	case d.Mode == "" && f.Site != nil && f.Site.Enforce:
		return verdict{rule: "belong to no group, and so take no job"}
	}
	// What would refuse the job on an empty node, with nobody else waiting, says the most.
	unmarked, empty := *d, n.Empty()
	unmarked.Earmark = pool.Earmark{}
	if refusal := unmarked.Judge(&f.Job.Job, &empty, f.Now); refusal != pool.Admitted {
		return verdict{rule: f.lastingRule(d, refusal), passes: refusal == pool.MakingRoom}
	}
	use, fits := d.UseOf(n, f.Now), n.Free.Covers(f.Job.Size)
	if !fits {
		use.Free = use.Free.Max(f.Job.Size).Max(d.Earmark.Fit)
	}
	switch refusal := d.Judge(&f.Job.Job, &use, f.Now); {
	case refusal == pool.Behind && fits:
		return verdict{rule: "are kept for " + f.ahead(d), passes: true}
	case refusal == pool.Behind:
		return verdict{ahead: f.ahead(d)}
	case refusal == pool.Admitted || !fits:
		return verdict{}
	default:
		return verdict{rule: f.passingRule(d, refusal), passes: true}
	}
}

func (f *Facts) lastingRule(d *pool.Directive, refusal pool.Refusal) string {
	switch refusal {
	case pool.NodeClosed:
		return "are out of service"
	case pool.GroupBarred:
		return "are closed to " + f.Job.Group + " for now"
	case pool.EndsTooLate:
		return "take only jobs that end by " + f.moment(d.FinishBy) + ", for maintenance"
	case pool.MakingRoom:
		return "are kept for a job that has waited longer"
	case pool.NeedsLimit, pool.GuestTooLong:
		return f.lengthRule(d)
	case pool.StaysAtHome:
		return "take no job without a limit that has already been reclaimed"
	case pool.GuestNotListed:
		return "are lent only to their owner's partners (" + strings.Join(d.Guests.List(), ", ") + ")"
	case pool.LoanEndsSooner:
		return "take only guests that end by " + f.moment(d.LendUntil)
	case pool.GuestNeedsGPU:
		return "take only guests that ask for a GPU"
	case pool.LentCoresTaken:
		return "are on split nodes, which lend less than it asks for"
	}
	return "are reserved for their owners"
}

func (f *Facts) lengthRule(d *pool.Directive) string {
	longest := "jobs of " + secondsWords(d.GuestWalltime) + " at most"
	switch {
	case d.GuestWalltime == 0:
		return "are reserved for their owners"
	case d.Mode != pool.Shared:
		return "are reserved for their owners, apart from " + longest
	case f.Job.Limit > secondsOf(d.GuestWalltime) && d.LoanPeriod > 0 && d.GuestWalltime < d.LongestWalltime:
		return "take " + longest + ", the longest guest that their owner allows"
	case d.BriefWalltime > 0 && (f.Job.Undeclared || f.Job.Limit > 0 && f.Job.Limit <= secondsOf(d.GuestWalltime)):
		return "take jobs of " + secondsWords(d.BriefWalltime) + " at most, since their owner may soon need them"
	}
	return "take " + longest
}

// passingRule words a rule that holds only because of the jobs that run or wait now.
func (f *Facts) passingRule(d *pool.Directive, refusal pool.Refusal) string {
	switch refusal {
	case pool.KeptForOwner:
		return "are kept for their owner's waiting jobs"
	case pool.LentCoresTaken:
		return "are the reserved part of split nodes, whose lent part is taken"
	case pool.NeedsLimit:
		return "are lent, and so kept for jobs that have a limit"
	}
	return f.lastingRule(d, refusal)
}

// ahead names the waiting jobs that an earmark puts before this one.
func (f *Facts) ahead(d *pool.Directive) string {
	e, job, own := &d.Earmark, &f.Job, d.Owns(f.Job.Group)
	behind := e.Behind.List()
	if own && slices.ContainsFunc(behind, func(entry string) bool { return strings.Contains(entry, ":") }) {
		switch {
		case f.Now.Unix() < d.RoomUntil:
			return "a job that has waited longer"
		case e.LowUsers.Has(job.User):
			return "members whose priority in your group is higher than yours, which is low"
		case e.HighUsers != "" && !e.HighUsers.Has(job.User):
			return "members whose priority in your group is high (" + strings.Join(e.HighUsers.List(), ", ") + ")"
		}
		return "your group's jobs of a shorter tier"
	}
	switch {
	case !own && slices.Contains(behind, pool.AllGuests):
		return "their owner's waiting jobs"
	case slices.Contains(behind, job.Tier):
		return "jobs of a shorter tier"
	}
	return "other groups, whose turn it is"
}

func secondsOf(seconds int64) time.Duration { return time.Duration(seconds) * time.Second }

func secondsWords(seconds int64) string { return spanWords(secondsOf(seconds)) }

func (f *Facts) moment(unix int64) string { return momentWords(time.Unix(unix, 0), f.Now) }

func momentWords(t, now time.Time) string { return t.In(now.Location()).Format("2 Jan 15:04 MST") }
