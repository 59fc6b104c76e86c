package cordon

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestRemovalsWaitAtThePoolsLimitAndRecoveriesMakeRoom(t *testing.T) {
	r := newRig(t, "")
	for _, node := range []string{"b1", "b2", "j1", "j2", "j9", "b3", "b4"} {
		r.fire(node)
		r.wait(time.Second)
	}
	r.want("b1 out", "b2 out", "j1 out", "j2 out")
	r.equal("the pool's limit is reached", r.cordon("j9").WaitsFor)
	overview := r.Overview(r.now)
	r.equal([]Limit{{"", 20, 4, 4, 3}, {"bes", 10, 5, 2, 2}, {"juno", 10, 5, 2, 1}}, append([]Limit{overview.Pool}, overview.Groups...))

	r.heal("b1", "b4")
	r.wait(10 * time.Minute)
	r.want("b2 out", "j1 out", "j2 out", "j9 out") // the oldest went first

	r.equal([]string{"b3.example.org"}, r.Confirm(r.Overview(r.now).Waiting, "", "ann", r.now))
	r.fire("b5")
	r.want("b2 out", "b3 out", "j1 out", "j2 out", "j9 out")
	r.Confirm(r.pick("b2"), "", "ann", r.now) // an admin's word frees the room
	r.want("b2 out", "b3 out", "b5 out", "j1 out", "j2 out", "j9 out")
}

func TestGroupLimits(t *testing.T) {
	r := newRig(t, "[recovery]\npool_limit = {percent = 100}\ngroup_limit = {percent = 11}\ngroup_limits.juno = {nodes = 1, percent = 90}")
	r.fire("b1", "b2", "b3", "j1", "j2")
	r.want("b1 out", "b2 out", "j1 out") // 11% of 10 rounds up to 2
	r.equal("the limit of juno is reached", r.cordon("j2").WaitsFor)
}

func TestTheLastWorkingNodeStays(t *testing.T) {
	r := newRig(t, "[recovery]\npool_limit = {percent = 100}\ngroup_limit = {percent = 100}")
	r.machines = r.machines[:3]
	r.machines[2].Absent = true
	r.wait(0)
	r.fire("b1", "j1", "b2")
	r.want("b1 out", "b2 out")
	r.equal("it is the last working node", r.cordon("j1").WaitsFor)
}

func TestPauseKeepsBackNewAndStrongerCordonsButNoRecovery(t *testing.T) {
	r := newRig(t, rulesTOML)
	r.fire("b1")
	r.send("json", plain("b2", "disk", "firing", `,"severity":"warning"`))
	r.SetPause(true, "the monitor is being upgraded", "ann", r.now)
	r.fire("b2", "b3")
	r.heal("b1")
	r.open(r.config)
	r.wait(10 * time.Minute)
	r.want("b2 drain")
	r.SetPause(false, "", "ann", r.now)
	r.want("b2 out", "b3 out")
}

func TestConfirmingABarDoesNotAllowEvictions(t *testing.T) {
	r := newRig(t, rulesTOML+"\npool_limit = {nodes = 1}")
	for _, node := range []string{"b1", "b2", "b3"} {
		r.send("json", plain(node, "cvmfs", "firing", `,"labels":{"vo":"juno"}`))
	}
	r.Confirm(r.Overview(r.now).Waiting, "", "ann", r.now)
	r.fire("b1", "b2", "b3")
	r.want("b1 out", "b2 bar juno", "b3 bar juno")
}

func TestAlertsDuringMaintenanceUseNoRoom(t *testing.T) {
	r := newRig(t, "[recovery]\npool_limit = {nodes = 1}")
	r.impose("b[1-2]", Order{Action: Out})
	r.fire("b1", "b2", "j1")
	r.want("b1 out", "b2 out", "j1 out")
	r.equal([]string{"out", "out", "out"}, r.kinds())
}

// Whatever monitors send, and however time passes: the limits hold, a node that is out has a cause,
// and a crash loses nothing.
func TestInvariants(t *testing.T) {
	config := parseConfig(t, groupsTOML+rulesTOML+"\npool_limit = {nodes = 3}\ngroup_limit = {nodes = 2}")
	node := rapid.SampledFrom([]string{"b1", "b2", "b3", "j1", "j2", "j3"})
	source := rapid.SampledFrom([]string{"json", "nagios", "nhc"})
	rapid.Check(t, func(t *rapid.T) {
		r := newRig(t, "")
		r.open(config)
		firing := map[[2]string]bool{}
		t.Repeat(map[string]func(*rapid.T){
			"fire": func(t *rapid.T) {
				n, s := node.Draw(t, "node"), source.Draw(t, "source")
				more := rapid.SampledFrom([]string{"", `,"severity":"warning"`, `,"labels":{"mount":"/data/x"}`}).Draw(t, "kind")
				r.send(s, plain(n, "disk", "firing", more))
				firing[[2]string{n + ".example.org", s}] = true
			},
			"heal": func(t *rapid.T) {
				n, s := node.Draw(t, "node"), source.Draw(t, "source")
				r.send(s, plain(n, "disk", "resolved", ""))
				delete(firing, [2]string{n + ".example.org", s})
			},
			"wait":    func(t *rapid.T) { r.wait(time.Duration(rapid.IntRange(1, 200).Draw(t, "minutes")) * time.Minute) },
			"by hand": func(t *rapid.T) { r.impose(node.Draw(t, "node"), Order{Action: Out}) },
			"release": func(t *rapid.T) { r.release(node.Draw(t, "node"), Release{}) },
			"confirm": func(t *rapid.T) { r.Confirm(r.pick(node.Draw(t, "node")), "", "ann", r.now) },
			"pause":   func(t *rapid.T) { r.SetPause(rapid.Bool().Draw(t, "paused"), "", "ann", r.now) },
			"crash": func(*rapid.T) {
				r.flush()
				before := r.Cordons(r.now)
				r.open(config)
				r.equal(before, r.Cordons(r.now))
			},
			"": func(t *rapid.T) {
				removed, failing := map[string][]string{}, map[[2]string]bool{}
				for _, c := range r.Cordons(r.now) {
					if c.Source != byHand && c.State != Waiting && !c.Confirmed {
						removed[c.Group] = slices.Compact(append(removed[c.Group], c.Node))
					}
					if c.Source != byHand && (c.State == Waiting || c.State == Active) {
						failing[[2]string{c.Node, c.Source}] = true
					}
				}
				if bes, juno := len(removed["bes"]), len(removed["juno"]); bes > 2 || juno > 2 || bes+juno > 3 {
					t.Fatalf("over the limits: %v", removed)
				}
				r.equal(firing, failing)
			},
		})
	})
}

func promAlert(instance, status string, start, end time.Time) string {
	return fmt.Sprintf(`{"version":"4","alerts":[{"status":%q,"startsAt":%q,"endsAt":%q,
		"labels":{"alertname":"DiskDead","severity":"critical","instance":"%s:9100"}}]}`,
		status, start.Format(time.RFC3339), end.Format(time.RFC3339), instance)
}

func stamp(t time.Time) string { return `,"time":"` + t.Format(time.RFC3339Nano) + `"` }
