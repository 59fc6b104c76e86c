package explain

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/htcondor"
	"groupshare/internal/pool"
)

const (
	hour     = 3600
	noNodes  = "your group has no nodes of its own"
	waitTurn = "> wait: it gets its turn as running jobs end"
	never    = "> no node would take it at present, even if empty: wait for one of the above to change, or ask an admin"
	shorter  = "> if it needs 3 hours or less, 8 free cores would take it: `groupshare edit 7.0 --tier veryshort`"
)

func lentBy(owner string) pool.Directive {
	return pool.Directive{Owner: owner, Mode: pool.Shared, GuestWalltime: 72 * hour, Reclaim: pool.Reclaim{LongestWalltime: 72 * hour, LoanPeriod: 72 * hour}}
}

func host(n *pool.Node, id, group string, cores int, limit time.Duration) {
	size := n.Total.Part(cores)
	n.Runs, n.Free = append(n.Runs, pool.Run{ID: id, Job: pool.Job{Group: group, Limit: limit, Size: size}, Start: time.Unix(testNow, 0)}), n.Free.Minus(size)
}

func behind(n *pool.Node, names pool.Names) {
	n.Advertised.Earmark = pool.Earmark{Behind: names, Hold: n.Total, Until: testNow + 60}
}

func undeclare(f *Facts) { f.Job.Undeclared, f.Job.Limit = true, 0 }

func TestWhatKeepsAGuestOff(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*pool.Node, *Facts)
		want   []string
	}{
		"the lent part is taken": {func(n *pool.Node, _ *Facts) { n.Advertised.LentCPUs = 4; host(n, "g", "juno", 4, time.Hour) },
			[]string{"4 shared cores are free but are the reserved part of split nodes, whose lent part is taken", waitTurn}},
		"the lent part is too small": {func(n *pool.Node, _ *Facts) { n.Advertised.LentCPUs = 1 },
			[]string{"8 shared cores are free but are on split nodes, which lend less than it asks for", never}},
		"only the lent part counts as free for it": {func(n *pool.Node, _ *Facts) { n.Advertised.LentCPUs = 3 }, []string{
			"3 free cores would take it now, so it should start within a negotiation cycle or two; shorter tiers, and users who have had less of their share, go first",
		}},
		"the owner's jobs are about to start": {func(n *pool.Node, _ *Facts) {
			n.Advertised.Earmark = pool.Earmark{ForOwner: n.Total, Until: testNow + 60}
		}, []string{"8 shared cores are free but are kept for their owner's waiting jobs", waitTurn}},
		"a shorter tier waits": {func(n *pool.Node, _ *Facts) { behind(n, "long,short") },
			[]string{"8 shared cores are free but are kept for jobs of a shorter tier", shorter, waitTurn}},
		"another group's turn on a busy node": {func(n *pool.Node, _ *Facts) { behind(n, "bes/short"); host(n, "g", "juno", 8, time.Hour) },
			[]string{"the 8 shared cores that would take it are busy", "the next free shared cores go first to other groups, whose turn it is", waitTurn}},
		"the longest guest": {func(n *pool.Node, _ *Facts) { n.Advertised.GuestWalltime = 3 * hour },
			[]string{"8 shared cores are free but take jobs of 3 hours at most, the longest guest that their owner allows", shorter}},
		"caution": {func(n *pool.Node, _ *Facts) { n.Advertised.BriefWalltime = 3 * hour },
			[]string{"8 shared cores are free but take jobs of 3 hours at most, since their owner may soon need them", shorter}},
		"only preemptible guests": {func(n *pool.Node, _ *Facts) {
			n.Advertised = pool.Directive{Owner: "cms", Mode: pool.Reserved, Reclaim: pool.Reclaim{PreemptibleUntil: testNow + 60}}
		}, []string{
			"8 other cores are free but are reserved for their owners",
			"> if it may be evicted and started again, 8 free cores would take it: `groupshare edit 7.0 --preemptible`",
		}},
		"an undeclared job that was reclaimed": {func(_ *pool.Node, f *Facts) {
			undeclare(f)
			f.Job.Restarts, f.Evicted = 1, htcondor.Eviction{Owner: "cms", Node: "n", After: 73 * time.Hour, ByPolicy: true}
		}, []string{
			"it was evicted from n after 3d1h, because cms reclaimed the cores; it starts again from the beginning, unless it saved its work",
			"8 shared cores are free but take no job without a limit that has already been reclaimed",
			"> if it needs 3 days or less, 8 free cores would take it: `groupshare edit 7.0 --tier short`",
		}},
	} {
		f := waiting(node("n", 8, 8, lentBy("cms")))
		c.change(&f.Nodes[0], f)
		var got []string
		for _, line := range lines(Explain(f)) {
			if line != noNodes {
				got = append(got, line)
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestWhoGoesFirstInAGroup(t *testing.T) {
	for want, e := range map[string]pool.Earmark{
		"members whose priority in your group is high (li, wu)":                   {Behind: "normal:short", HighUsers: "li,wu"},
		"members whose priority in your group is higher than yours, which is low": {Behind: "low:short", LowUsers: "ann"},
		"your group's jobs of a shorter tier":                                     {Behind: "high:short", HighUsers: "ann"},
	} {
		f := waiting(node("n", 8, 0, pool.Directive{Owner: "bes", Mode: pool.Reserved}))
		e.Fit, e.Hold, e.Until = pool.Resources{CPUs: 4}, f.Nodes[0].Total, testNow+60
		f.Nodes[0].Advertised.Earmark = e
		if diff := cmp.Diff([]string{"your group's 8 cores are busy", "your group's next free cores go first to " + want, waitTurn}, lines(Explain(f))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestGuestsOnASplitNode(t *testing.T) {
	f := waiting(node("n", 8, 8, lentBy("bes")))
	n := &f.Nodes[0]
	n.Advertised.LentCPUs, n.Advertised.Evict = 2, "leaves"
	host(n, "leaves", "cms", 1, time.Hour)
	host(n, "stays", "cms", 7, 2*time.Hour)
	want := []string{
		"your group's 8 cores are busy", "guests are being evicted from 1 core, which your group has reclaimed",
		"guests still use 5 cores on nodes that are recalled or reserved for your group; they may finish, which takes 2h at most", waitTurn,
	}
	if diff := cmp.Diff(want, lines(Explain(f))); diff != "" {
		t.Error(diff)
	}
}

func TestWhichEvictionsAreReclaims(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Facts)
		want   string
	}{
		"a preemptible guest":         {func(*Facts) {}, ", because cms reclaimed"},
		"HTCondor gives no cause":     {func(f *Facts) { f.Evicted.ByPolicy = false }, "most likely because cms reclaimed"},
		"its last preemptible start":  {func(f *Facts) { f.Job.Restarts = 3 }, "after 3 starts it no longer counts as preemptible"},
		"a guest that is safe":        {func(f *Facts) { f.Job.Preemptible = false }, "sent to a node"},
		"at home":                     {func(f *Facts) { f.Evicted.Owner = "bes" }, "sent to a node"},
		"at its limit":                {func(f *Facts) { f.Job.Limit = time.Minute }, "sent to a node"},
		"its node was taken out then": {func(f *Facts) { f.Nodes[0].Advertised.Mode = pool.Out }, "sent to a node"},
	} {
		f := waiting(node("n", 8, 0, lentBy("cms")))
		f.Job.Preemptible, f.Starts, f.Evicted = true, 1, htcondor.Eviction{Owner: "cms", Node: "n", After: time.Hour, ByPolicy: true}
		c.change(f)
		if got := strings.Join(lines(Explain(f)), "\n"); !strings.Contains(got, c.want) {
			t.Errorf("%s: %q is not in\n%s", name, c.want, got)
		}
	}
}
