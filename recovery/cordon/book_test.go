package cordon

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestNodeReturnsOnlyWhenEverySourceHasCleared(t *testing.T) {
	r := newRig(t, "")
	for _, source := range []string{"json", "nagios", "nagios:west"} {
		r.send(source, plain("B1:9100", "disk", "firing", ""))
	}
	r.send("json", plain("b1", "fan", "firing", ""))
	r.equal(1, r.cordon("b1").Failures)
	for _, source := range []string{"json", "nagios", "icinga", "nagios:west"} {
		r.send(source, plain("b1", "disk", "resolved", ""))
		r.wait(time.Hour)
		r.want("b1 out")
	}
	r.send("json", plain("b1", "FAN", "resolved", ""))
	r.equal(r.now.Add(10*time.Minute), r.wait(0))
	r.wait(10*time.Minute - time.Second)
	r.want("b1 out")
	r.wait(time.Second)
	r.want()
}

func TestHealthyPeriodDoublesUntilAnAdminMustRelease(t *testing.T) {
	r := newRig(t, "")
	for _, minutes := range []time.Duration{10, 20, 40, 80} {
		r.fire("b1", "b1")
		r.heal("b1", "b1")
		r.equal(r.now.Add(minutes*time.Minute), r.cordon("b1").Returns)
		r.wait(minutes * time.Minute)
		r.want()
	}
	r.fire("b1")
	r.heal("b1")
	r.wait(1000 * time.Hour)
	r.equal([]any{Locked, 1}, []any{r.cordon("b1").State, r.Overview(r.now).Locked})
	r.release("b1", Release{})
	r.want()
	r.fire("b1")
	r.equal(1, r.cordon("b1").Failures)
}

func TestFailingWithinTheHealthyPeriodCountsAndLongHealthForgives(t *testing.T) {
	r := newRig(t, "")
	r.fire("b1")
	r.heal("b1")
	r.wait(9 * time.Minute)
	r.fire("b1")
	r.heal("b1")
	r.equal(r.now.Add(20*time.Minute), r.cordon("b1").Returns)
	r.wait(20 * time.Minute)
	r.wait(72 * time.Hour)
	r.equal(0, len(r.entries))
}

const rulesTOML = `
[recovery]
rules = [
  {name = "Test*", action = "ignore"},
  {name = "cvmfs", action = "bar", group_label = "vo"},
  {labels = {mount = "/data/*"}, action = "bar", groups = ["bes"]},
  {source = "nhc", action = "drain"},
  {severity = "warning", action = "drain", deadline = "1h"},
  {severity = "critical", action = "out"},
]`

func TestRules(t *testing.T) {
	for name, c := range map[string]struct {
		settings, source, check, more string
		want                          []string
	}{
		"with no rule critical is out":    {"", "json", "disk", `,"severity":"Critical"`, []string{"b1 out"}},
		"with no rule warning is nothing": {"", "json", "disk", `,"severity":"warning"`, nil},
		"the first rule decides":          {rulesTOML, "json", "testalert", "", nil},
		"severity":                        {rulesTOML, "json", "disk", `,"severity":"warning"`, []string{"b1 drain"}},
		"no rule matches":                 {rulesTOML, "json", "disk", `,"severity":"info"`, nil},
		"a kind covers its senders":       {rulesTOML, "nhc:racks", "nhc", "", []string{"b1 drain"}},
		"a star spans slashes":            {rulesTOML, "json", "disk", `,"labels":{"mount":"/data/a/b"}`, []string{"b1 bar bes"}},
		"a label names the group":         {rulesTOML, "json", "cvmfs", `,"labels":{"vo":"JUNO"}`, []string{"b1 bar juno"}},
		"a label names no group of ours":  {rulesTOML, "json", "cvmfs", `,"labels":{"vo":"atlas"}`, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.settings)
			r.send(c.source, plain("b1", c.check, "firing", c.more))
			r.want(c.want...)
		})
	}
}

func TestSeverityMovesOneCordon(t *testing.T) {
	r := newRig(t, rulesTOML)
	report := func(severity string) { r.send("nagios", plain("b1", "disk", "firing", `,"severity":"`+severity+`"`)) }
	report("warning")
	r.want("b1 drain")
	report("critical")
	r.want("b1 out")
	report("unknown")
	r.equal(Active, r.cordon("b1").State)
	report("info")
	r.equal(Recovering, r.cordon("b1").State)
	r.equal([]string{"drain", "out", "resolved"}, r.kinds())
}

func TestDrainDeadline(t *testing.T) {
	r := newRig(t, rulesTOML)
	warn := func(node string) { r.send("json", plain(node, "disk", "firing", `,"severity":"warning"`)) }
	warn("b1")
	warn("b2")
	r.equal(noon.Add(time.Hour), r.wait(55*time.Minute))
	warn("b1") // a repeat does not move the deadline
	r.heal("b2")
	r.wait(5 * time.Minute)
	r.want("b1 out", "b2 drain")
	warn("b1")
	r.want("b1 out", "b2 drain")
}

func TestEachSourceGoesSilentInItsOwnWay(t *testing.T) {
	r := newRig(t, "")
	r.send("alertmanager", promAlert("b1", "firing", noon, time.Time{}))
	r.send("nagios", plain("b2", "disk", "firing", ""))
	r.send("nhc", plain("b3", "nhc", "firing", ""))
	r.send("json", plain("b4", "disk", "firing", `,"ttl_seconds":60`))
	stale := func() []bool { return []bool{r.cordon("b1").Stale, r.cordon("b2").Stale, r.cordon("b3").Stale} }

	r.wait(time.Minute)
	r.equal(Recovering, r.cordon("b4").State)
	r.equal([]bool{false, false, false}, stale())
	r.wait(5 * time.Hour)
	r.equal([]bool{true, false, true}, stale())
	r.equal(2, r.Overview(r.now).Stale)
	r.send("alertmanager", promAlert("b1", "firing", noon, time.Time{}))
	r.equal([]bool{false, false, true}, stale())
	r.wait(13 * time.Hour)
	r.wait(1000 * time.Hour)
	r.want("b1 out", "b2 out", "b3 out")
	r.equal(4, len(slices.DeleteFunc(r.kinds(), func(kind string) bool { return kind != "stale" }))) // b1 twice

	t.Log("only a monitor that should have repeated itself no longer objects to a release")
	r.release("b[1-3]", Release{})
	r.want("b2 out", "b3 out")
}

func TestOurOwnDowntimeExpiresNothing(t *testing.T) {
	r := newRig(t, "[recovery]\nsources.alertmanager.expire_after = '13h'")
	r.send("alertmanager", promAlert("b1", "firing", noon, time.Time{}))
	r.now = r.now.Add(48 * time.Hour)
	r.open(r.config)
	r.wait(4 * time.Hour)
	r.equal(Active, r.cordon("b1").State)
}

func TestCordonOutlastsTheNodesAbsence(t *testing.T) {
	r := newRig(t, "")
	r.fire("b1")
	r.impose("j1", Order{Action: Out})
	all := r.machines
	r.machines = all[2:]
	r.wait(500 * time.Hour)
	r.open(r.config)
	r.machines = all
	r.wait(0)
	r.want("b1 out", "j1 out")
}

func TestUnknownNodeIsListedAndCordonedWhenItJoins(t *testing.T) {
	r := newRig(t, "")
	r.equal(Receipt{Unknown: 3, Cordoned: 1}, r.send("nagios", "["+strings.Join([]string{
		plain("b11", "disk", "firing", ""), plain("b12", "disk", "firing", ""), plain("b12", "disk", "resolved", ""), plain("b1", "disk", "firing", ""),
	}, ",")+"]"))
	r.open(r.config)
	r.equal(UnknownNode{"b11", "no group has a node of this name in the pool", "nagios", "disk", noon, noon}, r.Overview(r.now).Unknown[0])

	r.machines = append(r.machines, Machine{Name: "b11.example.org", Group: "bes"}, Machine{Name: "b12.example.org", Group: "bes"})
	r.wait(time.Hour)
	r.want("b1 out", "b11 out")
	r.equal(0, len(r.Overview(r.now).Unknown))
}

func TestIgnoredAlertListsNoUnknownNode(t *testing.T) {
	r := newRig(t, rulesTOML)
	r.send("json", plain("webserver", "TestPage", "firing", ""))
	r.equal(0, len(r.Overview(r.now).Unknown))
}

func TestAmbiguousNameCordonsNothing(t *testing.T) {
	r := newRig(t, "")
	r.machines = append(r.machines, Machine{Name: "b1.other.org", Group: "bes"})
	r.wait(0)
	r.fire("b1")
	r.want()
	r.equal(true, strings.Contains(r.Overview(r.now).Unknown[0].Problem, "b1.example.org or b1.other.org"))
}

func TestHealthyRunsOfNHCWriteNothing(t *testing.T) {
	r := newRig(t, "")
	for range 3 {
		r.send("nhc", plain("b1", "nhc", "resolved", stamp(r.now)))
		r.equal(0, len(r.entries))
		r.Settle(r.config, r.machines, r.now.Add(time.Hour))
		r.equal(0, len(r.flush().Entries))
	}
}

func TestCordonsOfOneNodeAreBounded(t *testing.T) {
	r := newRig(t, "")
	for i := range 3 * maxCordons {
		r.send("json", plain("b1", fmt.Sprint("check", i), "firing", stamp(noon)))
	}
	r.equal([]int{maxCordons, 2 * maxCordons}, []int{len(r.Cordons(r.now)), len(r.records["b1.example.org"].Marks)})
}

func TestByHand(t *testing.T) {
	r := newRig(t, "")
	r.impose("b[1-6]", Order{Action: Drain, Grace: time.Hour})
	r.impose("b6", Order{Action: Out, Until: noon.Add(2 * time.Hour)})
	r.impose("j1", Order{Action: Bar, Barred: []string{"BES"}})
	r.release("b[2-5]", Release{})
	r.want("b1 drain", "b6 out", "j1 bar bes")
	r.wait(2 * time.Hour)
	r.want("b1 out", "j1 bar bes")

	r.fire("b1")
	r.release("b1", Release{})
	r.want("b1 out", "j1 bar bes")
	r.release("b1,j1", Release{Force: true})
	r.want()
}

func TestPlannedMaintenance(t *testing.T) {
	r := newRig(t, "")
	r.impose("b[1-2]", Order{Action: Out, From: noon.Add(time.Hour), Until: noon.Add(3 * time.Hour)})
	r.release("b1", Release{Force: true})
	r.release("b2", Release{Planned: true})
	r.want("b1 until 13:00")
	r.equal(noon.Add(time.Hour), r.wait(0))
	r.wait(time.Hour)
	r.want("b1 out")
	r.wait(2 * time.Hour)
	r.want()
	r.equal([]Outage{{"b1.example.org", "bes", 8, "admin: maintenance", noon.Add(time.Hour), noon.Add(3 * time.Hour)}}, r.outages)
}

func TestWrongOrdersChangeNothing(t *testing.T) {
	r := newRig(t, "")
	for want, order := range map[string]Order{
		"say why":             {Action: Out, Why: " "},
		"not out, drain":      {Action: "off", Why: "x"},
		"only a drain":        {Action: Out, Grace: time.Hour, Why: "x"},
		"bar needs groups":    {Action: Bar, Why: "x"},
		`did you mean "juno"`: {Action: Bar, Barred: []string{"junoo"}, Why: "x"},
		"in the past":         {Action: Out, From: noon.Add(-time.Hour), Why: "x"},
		"after the start":     {Action: Out, From: noon.Add(2 * time.Hour), Until: noon.Add(time.Hour), Why: "x"},
	} {
		if err := r.Impose(r.pick("b1"), order, r.now); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", order, err, want)
		}
	}
	r.equal(0, len(r.flush().Entries))
}

func TestDowntimeFollowsCauseAndOwner(t *testing.T) {
	r := newRig(t, "")
	hour := func(n time.Duration) time.Time { return noon.Add(n * time.Hour) }
	r.machines[0].Absent = true
	r.wait(0)
	r.wait(time.Hour)
	r.fire("b1")
	r.machines[0] = Machine{Name: "b1.example.org", Group: "juno", Cores: 8}
	r.wait(time.Hour)
	r.equal([]Outage{
		{"b1.example.org", "bes", 8, absence, hour(0), hour(1)},
		{"b1.example.org", "bes", 8, "json: disk", hour(1), hour(2)},
		{"b1.example.org", "juno", 8, "json: disk", hour(2), time.Time{}},
	}, slices.Concat(r.outages, r.Outages()))
}

func TestBarFollowsARenamedGroup(t *testing.T) {
	r := newRig(t, "")
	r.impose("j1", Order{Action: Bar, Barred: []string{"bes"}})
	r.flush()
	r.open(parseConfig(t, strings.Replace(groupsTOML, "[groups.bes]", "[groups.bes3]\nformer_names = [\"bes\"]", 1)))
	r.want("j1 bar bes3")
}
