package cordon

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestAnOrderReplacesNoOther(t *testing.T) {
	for name, wide := range map[string]Order{
		"of another admin":   {By: "bob"},
		"for another reason": {Why: "kernel update"}, // admins may share a token
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "")
			r.impose("b1", Order{Action: Out})
			r.impose("j1", Order{Action: Bar, Barred: []string{"bes"}})
			wide.Action, wide.Until = Drain, noon.Add(time.Hour)
			r.impose("b[1-2]", wide)
			wide.Action, wide.Barred = Bar, []string{"bes"}
			r.impose("j[1-2]", wide)
			r.want("b1 out", "b2 drain", "j1 bar bes", "j2 bar bes")
			r.wait(time.Hour)
			r.want("b1 out", "j1 bar bes")
		})
	}
}

func TestAWideReleaseSparesAnotherAdminsNarrowOrder(t *testing.T) {
	r := newRig(t, "")
	r.impose("b1", Order{Action: Out, By: "bob"})
	r.impose("b[1-3]", Order{Action: Drain, By: "cy"})
	r.impose("b2", Order{Action: Out})
	for range 2 {
		r.equal([]string{"b1.example.org"}, r.release("b[1-3]", Release{}))
		r.want("b1 out")
	}
	r.release("b1,b2", Release{Named: true})
	r.want()

	r.impose("b1", Order{Action: Out, By: "bob"})
	r.release("b*", Release{Force: true})
	r.want()
}

func TestOneWindowIsCancelledAlone(t *testing.T) {
	r := newRig(t, "")
	r.impose("b[1-2]", Order{Action: Out, From: noon.Add(time.Hour)})
	first := r.cordon("b1").Order
	r.impose("b1", Order{Action: Out, From: noon.Add(2 * time.Hour)})
	r.impose("b2", Order{Action: Drain, From: noon.Add(time.Hour), By: "bob"})
	r.Release(r.Ordered(first), Release{Order: first}, r.now)
	r.want("b1 until 14:00", "b2 until 13:00")
}

func TestAnOrderOfTheFirstReleaseCanBeAmended(t *testing.T) {
	r := newRig(t, "")
	r.entries["node/b1.example.org"] = []byte(`{"cordons": [
		{"source": "admin", "id": "manual", "action": "out", "check": "manual", "state": "active", "why": "repairs", "by": "ann"}]}`)
	r.open(r.config)
	r.impose("b1", Order{Action: Out, Until: noon.Add(time.Hour)})
	r.want("b1 out")
	r.wait(time.Hour)
	r.want()
}

func TestOrdersOfOneNodeAreBoundedAndCrowdOutNoAlert(t *testing.T) {
	r := newRig(t, "")
	for i := range maxCordons {
		r.impose("b1", Order{Action: Drain, Why: fmt.Sprint("reason ", i)})
	}
	if err := r.Impose(r.pick("b1"), Order{Action: Out, Why: "one more"}, r.now); err == nil || !strings.Contains(err.Error(), "64 orders") {
		t.Errorf("one more order gave %v", err)
	}
	r.fire("b1")
	r.want("b1 out")
}

func TestAPauseStaysItsFirstGivers(t *testing.T) {
	r := newRig(t, "")
	r.equal([]bool{false, true, false}, []bool{r.SetPause(false, "", "cy", noon), r.SetPause(true, "moving", "ann", noon), r.SetPause(true, "storm", "bob", noon)})
	r.equal(Pause{true, "ann", "moving", noon}, r.Overview(noon).Pause)
}

func TestHistorySaysWhoAndWhy(t *testing.T) {
	r := newRig(t, "")
	r.impose("b1", Order{Action: Out})
	r.Release(r.pick("b1"), Release{Why: "mended", By: "bob"}, r.now)
	r.impose("b1", Order{Action: Drain, Until: noon.Add(time.Hour)})
	r.wait(time.Hour)
	r.fire("b1")
	r.Confirm(r.pick("b1"), "it is real", "bob", r.now)
	r.flush()
	var got []string
	for _, e := range r.events {
		got = append(got, strings.Join([]string{e.Kind, e.By, e.Why, e.Detail}, "|"))
	}
	r.equal([]string{
		"out|ann|repairs|out", "in|bob|mended|ends: out by ann (repairs)",
		"drain|ann|repairs|drain until 2027-03-01 13:00 UTC", "in||its time is over|ends: drain by ann (repairs)",
		"out|monitor||failure 1", "confirmed|bob|it is real|",
	}, got)
}
