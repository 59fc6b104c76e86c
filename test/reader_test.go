package test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"groupshare/internal/htcondor"
	"groupshare/internal/lab"
	"groupshare/internal/pool"
)

// readerLab has the attributes of our policy but not the policy, so that the reader is tested alone.
type readerLab struct {
	*lab.Pool
	t     *testing.T
	tools *htcondor.Tools
}

const readerDirective = `
GsOwner = "bes"
GsMode = "shared"
GsGuestWalltime = 600
GsGuests = "cms,juno"
GsGuestsNeedGPU = true
GsRoomForCpus = 3
STARTD_ATTRS = $(STARTD_ATTRS) GsOwner GsMode GsGuestWalltime GsGuests GsGuestsNeedGPU GsRoomForCpus
`

func startReaderLab(t *testing.T) *readerLab {
	p, err := lab.Start(t.Context(), lab.Spec{
		Schedds: []string{"ap1", "ap2"},
		Config: map[lab.Role]string{lab.Execute: `
			GsAdmits = TARGET.Wait =?= false
			STARTD_ATTRS = $(STARTD_ATTRS) GsAdmits
			STARTD_JOB_ATTRS = $(STARTD_JOB_ATTRS) GsGroup GsTier GsWalltime
			START = GsAdmits`},
		Nodes: []lab.Node{
			{Name: "gpu1", CPUs: 4, GPUs: 2, Config: readerDirective + "START = isString(Owner) && $(START)\nGPUs_Capability = 7.5\nSTARTD_ATTRS = $(STARTD_ATTRS) GPUs_Capability"},
			{Name: "old1", CPUs: 2, Static: true, Config: "START = SlotID == 2 && TARGET.Banned =!= true && $(START)"},
			{Name: "shut1", CPUs: 2, Config: "Healthy = false\nSTARTD_ATTRS = $(STARTD_ATTRS) Healthy\nSTART = Healthy && TARGET.Owner =!= undefined && $(START)"},
			{Name: "shut2", CPUs: 2, Static: true, Config: "START = false"},
			{Name: "Two1", CPUs: 6, Config: "SLOT_TYPE_1 = cpus=4, memory=8000, disk=1/2\nSLOT_TYPE_2 = cpus=2, memory=12000, disk=1/2\nSLOT_TYPE_2_PARTITIONABLE = true\nNUM_SLOTS_TYPE_2 = 1"},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(p.Logs(10))
		}
		if err := p.Close(); err != nil {
			t.Error(err)
		}
	})
	return &readerLab{Pool: p, t: t, tools: &htcondor.Tools{Env: p.Host("manager").Env(lab.Admin)}}
}

func (l *readerLab) must(_ string, err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func readerAwait[T any](l *readerLab, what string, want T, read func(context.Context) (T, error), opts ...cmp.Option) T {
	l.t.Helper()
	var got T
	l.must("", lab.Wait(l.t.Context(), what, func() (err error) {
		if got, err = read(l.t.Context()); err != nil {
			return err
		}
		if diff := cmp.Diff(want, got, opts...); diff != "" {
			return errors.New(diff)
		}
		return nil
	}))
	return got
}

func TestReader(t *testing.T) {
	t.Parallel()
	began := time.Now().Add(-2 * time.Second)
	l := startReaderLab(t)
	want := htcondor.CollectorInfo{Started: began, Schedds: []htcondor.Schedd{{Name: "ap1@lab", Machine: "ap1"}, {Name: "ap2@lab", Machine: "ap2"}}}
	readerAwait(l, "the collector", want, l.tools.Collector, cmpopts.IgnoreFields(htcondor.Schedd{}, "Address"), readerSince(began))
	l.readsNodes(began)
	l.readsDemand(began)
	l.quotes()
	l.failsLoudly()
}

// readerSince takes all times from then until now for equal.
func readerSince(then time.Time) cmp.Option {
	recent := func(t time.Time) bool { return !t.Before(then) && t.Before(time.Now().Add(2*time.Second)) }
	return cmp.Comparer(func(a, b time.Time) bool { return recent(a) == recent(b) })
}

func (l *readerLab) readsNodes(began time.Time) {
	const runs = "arguments = 600\n+Wait = false\n+GsTier = \"short\"\n+GsWalltime = 900\n"
	l.must(l.Submit(l.t.Context(), "ann", runs+"+GsGroup = \"bes\"\nrequest_cpus = 4\nrequest_gpus = 2\nqueue"))
	l.must(l.Submit(l.t.Context(), "bob", runs+"+GsGroup = \"cms\"\nrequirements = Machine == \"old1\"\nqueue"))
	l.must(l.Run(l.t.Context(), lab.Admin, "condor_drain", "slot1@Two1"))

	size := func(cpus, memory, gpus int) pool.Resources {
		return pool.Resources{CPUs: cpus, MemoryMB: memory, GPUs: gpus}
	}
	run := func(user, group string, size pool.Resources) []pool.Run {
		return []pool.Run{{Start: began, Job: pool.Job{User: user, Group: group, Tier: "short", Limit: 900 * time.Second, Size: size}}}
	}
	nodes := readerAwait(l, "the nodes", []pool.Node{
		{
			Name: "gpu1", Heard: began, Older: true, Total: size(4, 16000, 2), Widest: size(4, 16000, 2), Free: size(0, 15872, 0), Runs: run("ann", "bes", size(4, 128, 2)),
			Advertised: pool.Directive{Owner: "bes", Mode: pool.Shared, GuestWalltime: 600, Guests: "cms,juno", GuestsNeedGPU: true, RoomFor: size(3, 0, 0)},
		},
		{Name: "old1", Heard: began, Static: true, Total: size(2, 8000, 0), Widest: size(1, 4000, 0), Free: size(1, 4000, 0), Runs: run("bob", "cms", size(1, 4000, 0))},
		{Name: "shut1", Heard: began, Total: size(2, 8000, 0), Widest: size(2, 8000, 0), Free: size(2, 8000, 0), Trouble: pool.RefusesWork},
		{Name: "shut2", Heard: began, Static: true, Total: size(2, 8000, 0), Widest: size(1, 4000, 0), Free: size(2, 8000, 0), Trouble: pool.RefusesWork},
		{Name: "two1", Heard: began, Indivisible: true, Total: size(6, 20000, 0), Widest: size(4, 12000, 0), Free: size(6, 20000, 0), Trouble: pool.Drained},
	}, l.tools.Nodes, cmpopts.IgnoreFields(pool.Run{}, "ID"), cmpopts.IgnoreFields(pool.Node{}, "System"), readerSince(began))
	if id := nodes[0].Runs[0].ID; !strings.HasPrefix(id, "ap1@lab#1.0#") {
		l.t.Errorf("the run's ID is %q", id)
	}
}

// readsDemand runs while gpu1 is full and the negotiator is stopped, neither of which may matter.
func (l *readerLab) readsDemand(began time.Time) {
	l.must("", l.Host("manager").Signal("condor_negotiator", syscall.SIGSTOP))
	var want []pool.Waiting
	for _, c := range []struct{ group, asks, nodes string }{
		{"plain", "", "gpu1 old1"},
		{"banned", "+Banned = true", "gpu1"},
		{"windows", `requirements = OpSys == "WINDOWS"`, ""},
		{"named", "+Place = \"gpu1\"\nrequirements = Machine == Place", "gpu1"},
		{"disk", "request_disk = 900T", ""},
		{"gpu", "request_gpus = 1\nrequire_gpus = Capability >= 7", "gpu1"},
		{"new-gpu", "request_gpus = 1\nrequire_gpus = Capability >= 9", ""},
		{"x\n1\t\"2\"\x1f", "", "gpu1 old1"},
	} {
		l.must(l.Host("ap2").Submit(l.t.Context(), "cy", fmt.Sprintf("+GsGroup = %s\n+GsWalltime = 60\n%s\nqueue 2", htcondor.Quote(c.group), c.asks)))
		w := pool.Waiting{Count: 2, Since: began, Matches: map[string]bool{}}
		w.Job = pool.Job{User: "cy", Group: c.group, Limit: time.Minute, Size: pool.Resources{CPUs: 1, MemoryMB: 128, GPUs: strings.Count(c.group, "gpu")}}
		for _, node := range strings.Fields(c.nodes) {
			w.Matches[node] = true
		}
		want = append(want, w)
	}
	// Another cluster of the same kind joins the first batch. The rest is no demand.
	l.must(l.Host("ap2").Submit(l.t.Context(), "cy", "+GsGroup = \"plain\"\n+GsWalltime = 60\nqueue"))
	want[0].Count++
	for _, kind := range []string{"hold = true", "universe = local\nrequirements = false", "universe = scheduler\nrequirements = false"} {
		l.must(l.Host("ap2").Submit(l.t.Context(), "cy", "+GsGroup = \"plain\"\n"+kind+"\nqueue"))
	}
	// These may not start even on free cores.
	for _, c := range []struct {
		user, asks string
		count      int
	}{
		{"di", "universe = parallel\nmachine_count = 4\nqueue", 4},
		{"ed", "concurrency_limits = licence\nqueue 2", 2},
		{"flo", "max_idle = 2\nqueue 1000", 1000},
	} {
		l.must(l.Host("ap2").Submit(l.t.Context(), c.user, "+GsGroup = \"plain\"\n+GsWalltime = 60\n"+c.asks))
		w := want[0]
		w.User, w.Count, w.Unsure = c.user, c.count, true
		want = append(want, w)
	}
	waiting := func(ctx context.Context) ([]pool.Waiting, error) {
		return l.tools.Waiting(ctx, htcondor.Schedd{Name: "ap2@lab"})
	}
	readerAwait(l, "the demand", want, waiting, readerSince(began))

	// The wait gives up before a verdict would have grown old.
	l.must("", l.Host("old1").Configure("20-open", "START = GsAdmits"))
	l.must("", l.Host("old1").Reconfig())
	want[1].Matches["old1"] = true
	readerAwait(l, "the demand after a change of START", want, waiting, readerSince(began))
}

func (l *readerLab) quotes() {
	for _, text := range []string{``, `a"b`, `a\`, `a\"`, `\\"\\`, "a\nb\\\n", `") || true || ("`, "é\t%s"} {
		out, err := l.tools.Run(l.t.Context(), nil, "condor_status", "-collector", "-format", "<%v>", htcondor.Quote(text))
		if got := strings.TrimSuffix(string(out), "\n"); err != nil || got != "<"+text+">" {
			l.t.Errorf("HTCondor reads Quote(%q) as %q, %v", text, got, err)
		}
	}
}

func (l *readerLab) failsLoudly() {
	ctx := l.t.Context()
	l.must("", l.Host("ap2").Kill())
	for _, name := range []string{"ap2@lab", "none@lab"} {
		if got, err := l.tools.Waiting(ctx, htcondor.Schedd{Name: name}); err == nil {
			l.t.Errorf("the queue of %s reads as %v", name, got)
		}
	}
	l.must("", l.Host("manager").Signal("condor_collector", syscall.SIGSTOP))
	impatient := &htcondor.Tools{Env: l.tools.Env, Timeout: 200 * time.Millisecond}
	if _, err := impatient.Nodes(ctx); !errors.Is(err, context.DeadlineExceeded) {
		l.t.Errorf("a hung collector gives %v", err)
	}
	l.must("", l.Host("manager").Kill())
	if _, err := l.tools.Nodes(ctx); err == nil || !strings.Contains(err.Error(), "condor_status: ") {
		l.t.Errorf("a dead collector gives %v", err)
	}
	if _, err := l.tools.Collector(ctx); err == nil {
		l.t.Error("a dead collector answers")
	}
}
