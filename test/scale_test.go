package test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/lab"
)

const (
	slotsPerNode   = 30 // one partitionable, and the rest running jobs
	nodesPerGroup  = 50
	idleJobsByNode = 10
)

// BenchmarkScale fills a real collector with pretended nodes and a real schedd with idle jobs,
// and holds a TLS connection for each node's agent.
func BenchmarkScale(b *testing.B) {
	for _, nodes := range []int{1000, 10_000} {
		b.Run(fmt.Sprintf("nodes=%d", nodes), func(b *testing.B) {
			s := startLargeSite(b, nodes)
			fleet := startFleet(s, nodes, true)
			s.measureCycle(b, nodes)
			fleet.awaitConnected()

			var changes []float64
			for _, order := range []string{"drain", "in", "drain", "in", "drain"} {
				changes = append(changes, fleet.timeOrder(order).Seconds())
			}
			slices.Sort(changes)
			b.ReportMetric(changes[2], "s-change-99%")
			b.ReportMetric(changes[4], "s-change-99%-worst")
			b.ReportMetric(procStatusMB(b, s.ControllerPID(), "VmHWM"), "MB-controller-peak")

			s.KillController()
			began := time.Now()
			check(b, s.StartController(b.Context()))
			fleet.awaitConnected()
			b.ReportMetric(time.Since(began).Seconds(), "s-all-reconnected")
			b.ReportMetric(procStatusMB(b, s.ControllerPID(), "VmHWM"), "MB-controller-restart")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func startLargeSite(b *testing.B, nodes int) site {
	config := "[server]\ngone_after = '1d'\nobey_within = '1d'\nquery_timeout = '10m'\n"
	for g := range nodes / nodesPerGroup {
		config += fmt.Sprintf("[groups.g%d]\nmembers = ['ann']\nnodes = ['g%[1]d-[0-%d]']\n", g, nodesPerGroup-1)
	}
	s := startSite(b, lab.SiteSpec{TLS: true, Site: config + "[groups.real]\nnodes = ['real']", Spec: lab.Spec{
		Nodes: nodesNamed(1, "real"),
		Config: map[lab.Role]string{
			// The negotiator must not try to claim nodes that do not exist.
			lab.Manager: "CLASSAD_LIFETIME = 86400\nNEGOTIATOR_INTERVAL = 86400\nNEGOTIATOR_SLOT_CONSTRAINT = false\nNEGOTIATOR_MIN_INTERVAL = 86400",
			lab.Access:  "SCHEDD_INTERVAL = 600\nPERIODIC_EXPR_INTERVAL = 3600\nMAX_JOBS_PER_OWNER = 1000000",
		},
	}})
	check(b, s.Reload(b.Context(), "server.schedule = '@every 1h'"))
	realAd, err := s.Run(b.Context(), lab.Admin, "condor_status", "-long", "-constraint", `Machine == "real"`)
	check(b, err)
	for g := range nodes / nodesPerGroup {
		s.advertiseGroup(realAd, g)
	}
	const clusters = 20
	for c := range clusters {
		s.submit("ann", fmt.Sprintf("GsGroup = g%d\nrequest_cpus = %d\narguments = 1\nqueue %d", c, 1+c%4, nodes*idleJobsByNode/clusters))
	}
	check(b, s.Reload(b.Context(), ""))
	s.await("the whole pool in the status", func() error {
		var running, waiting int
		for _, g := range ask(s, api.GetStatus, api.None{}).Groups {
			running, waiting = running+g.Running, waiting+g.WaitingJobs
		}
		return differs([]int{nodes * (slotsPerNode - 1), nodes * idleJobsByNode}, []int{running, waiting})
	})
	return s
}

// advertiseGroup copies a real node's whole ad for each node. The slots of jobs have only what is read of them.
func (s site) advertiseGroup(realAd string, g int) {
	var ads strings.Builder
	for n := range nodesPerGroup {
		name := fmt.Sprintf("g%d-%d", g, n)
		fmt.Fprintf(&ads, "%s\nMachine = %q\nName = \"slot1@%[2]s\"\nTotalSlotCpus = 32\nTotalSlotMemory = 128000\nTotalCpus = 32\nTotalMemory = 128000\nCpus = 3\nMemory = 12000\n\n",
			strings.TrimSpace(realAd), name)
		for slot := 1; slot < slotsPerNode; slot++ {
			ads.WriteString(busySlot(g, n, slot, time.Duration(slot)*time.Minute))
		}
	}
	s.advertise(ads.String())
}

// turnOver replaces a job on every tenth node, as three million jobs a day would between two cycles.
func (s site) turnOver(nodes int) {
	var ads strings.Builder
	for n := 0; n < nodes; n += 10 {
		ads.WriteString(busySlot(n/nodesPerGroup, n%nodesPerGroup, 1, 0))
	}
	s.advertise(ads.String())
}

func busySlot(g, n, slot int, age time.Duration) string {
	return fmt.Sprintf(`MyType = "Machine"
Machine = %q
Name = "slot1_%d@%[1]s"
MyAddress = "<127.0.0.1:1>"
DynamicSlot = true
Cpus = 1
Memory = 4000
State = "Claimed"
Activity = "Busy"
JobStart = %[3]d
GlobalJobId = "ap1@lab#%[4]d.%[5]d#%[3]d"
RemoteUser = "user%[4]d@lab"
GsGroup = "g%[4]d"
GsTier = "short"
GsWalltime = 259200

`, fmt.Sprintf("g%d-%d", g, n), slot, time.Now().Add(-age).Unix(), g, n*slotsPerNode+slot)
}

func (s site) advertise(ads string) {
	file := filepath.Join(s.Work, "ads")
	check(s.t, s.WriteFile(file, ads, 0o644))
	_, err := s.Run(s.t.Context(), lab.Admin, "condor_advertise", "-multiple", "UPDATE_STARTD_AD", file)
	check(s.t, err)
}

// measureCycle compares a cycle with the very commands that it runs, one after the other, with their output thrown away.
func (s site) measureCycle(b *testing.B, nodes int) {
	spies := filepath.Join(s.Work, "spies")
	check(b, s.MakeDir(spies))
	for _, tool := range []string{"condor_status", "condor_q"} {
		path := s.Command(b.Context(), lab.Admin, tool).Path
		script := fmt.Sprintf("#!/bin/sh\nprintf '%%s\\0' %s \"$@\" >%s/call.$$\nexec %[1]s \"$@\"\n", path, spies)
		check(b, s.WriteFile(filepath.Join(spies, tool), script, 0o755))
	}
	s.StopController()
	s.ControllerEnv = []string{"PATH=" + spies + ":" + os.Getenv("PATH")}
	check(b, s.StartController(b.Context()))

	var cycles, bare []float64
	for range 4 {
		old, _ := filepath.Glob(filepath.Join(spies, "call.*"))
		for _, file := range old {
			check(b, os.Remove(file))
		}
		s.turnOver(nodes)
		began := time.Now()
		check(b, s.Reload(b.Context(), ""))
		s.await("a new reading", func() error {
			status := ask(s, api.GetStatus, api.None{})
			if status.Sources[0].LastGood.Before(began) {
				return errors.New("none yet")
			}
			cycles = append(cycles, status.CycleSeconds)
			return nil
		})
		bare = append(bare, s.replayCalls(spies).Seconds())
	}
	// The first round still judges which nodes suit which jobs.
	cycle, queries := slices.Sorted(slices.Values(cycles[1:]))[1], slices.Sorted(slices.Values(bare[1:]))[1]
	b.ReportMetric(cycle, "s-cycle")
	b.ReportMetric(queries, "s-bare-queries")
	b.ReportMetric(cycle/queries, "cycle/bare")
}

func (s site) replayCalls(spies string) time.Duration {
	calls, err := filepath.Glob(filepath.Join(spies, "call.*"))
	check(s.t, errors.Join(err, differs(true, len(calls) > 0)))
	began := time.Now()
	for _, file := range calls {
		call, err := os.ReadFile(file)
		check(s.t, err)
		// A call that was fed by the controller cannot be repeated; leaving it out only makes the comparison stricter.
		if words := strings.Split(strings.TrimSuffix(string(call), "\x00"), "\x00"); !bytes.Contains(call, []byte("/dev/")) {
			check(s.t, s.Command(s.t.Context(), lab.Admin, words[0], words[1:]...).Run())
		}
	}
	return time.Since(began)
}

func procStatusMB(b *testing.B, pid int, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	check(b, err)
	kB, err := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	check(b, err)
	return kB / 1024
}
