package test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"groupshare/internal/agent"
	"groupshare/internal/api"
	"groupshare/internal/lab"
)

// fleet runs the node agent's own code for many nodes, each with its own connection.
type fleet struct {
	site
	size int

	mu    sync.Mutex
	order string
	told  []time.Time
}

// startFleet starts agents that join, or else send the shared token each time, as those of release a3bea89 do.
func startFleet(s site, size int, join bool) *fleet {
	f, token := &fleet{site: s, size: size}, s.token("fleet", api.Agent, "")
	var running sync.WaitGroup
	s.t.Cleanup(running.Wait)
	for n := range size {
		credential := &agent.Credential{Kind: api.NodeKind, Host: fmt.Sprintf("g%d-%d", n/nodesPerGroup, n%nodesPerGroup), Log: hclog.NewNullLogger()}
		o := agent.Options{
			Host: credential.Host, Log: credential.Log, Now: time.Now,
			Connect: func() (api.Conn, error) { return credential.Over(s.Connect(token)), nil },
		}
		if !join {
			o.Connect = func() (api.Conn, error) { return s.Connect(token), nil }
		}
		running.Go(func() { _ = agent.Node(s.t.Context(), o, f) }) // f takes every write
	}
	return f
}

// Write is the startd of all the nodes.
func (f *fleet) Write(lines []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if bytes.Contains(lines, []byte(`GsMode = "draining"`)) == (f.order == "drain") {
		f.told = append(f.told, time.Now())
	}
	return len(lines), nil
}

// timeOrder gives every node the order "drain" or "in", and returns how long it took to reach 99% of them.
func (f *fleet) timeOrder(order string) (took time.Duration) {
	f.mu.Lock()
	f.order, f.told = order, nil
	f.mu.Unlock()
	began := time.Now()
	f.admin("node", order, "g*", "--why", "benchmark")
	f.await("the fleet to hear "+order, func() error {
		f.mu.Lock()
		defer f.mu.Unlock()
		if len(f.told) < f.size {
			return fmt.Errorf("%d have been told", len(f.told))
		}
		took = f.told[f.size*99/100-1].Sub(began)
		return nil
	})
	f.await("the fleet to poll again", func() error {
		return differs(false, slices.ContainsFunc(ask(f.site, api.ListAgents, api.None{}), func(a api.AgentInfo) bool {
			return a.Host[0] == 'g' && a.Heard.Before(began)
		}))
	})
	return took
}

func (f *fleet) awaitConnected() {
	f.await("the fleet to connect", func() error {
		agents := slices.DeleteFunc(ask(f.site, api.ListAgents, api.None{}), func(a api.AgentInfo) bool { return !a.Connected || a.Host[0] != 'g' })
		return differs(f.size, len(agents))
	})
}

// BenchmarkAgentsJoin is the time until 10,000 agents that start at once all wait for news over TLS, and until they do
// again after the controller was killed.
func BenchmarkAgentsJoin(b *testing.B) {
	for _, join := range []bool{false, true} {
		b.Run(fmt.Sprint("join=", join), func(b *testing.B) {
			s := startSite(b, lab.SiteSpec{TLS: true, Site: twoGroups, Spec: lab.Spec{Nodes: nodesNamed(1, "bes1")}})
			check(b, s.Reload(b.Context(), "server.schedule = '@every 1h'"))
			report := func(what string, began time.Time, cpu time.Duration) {
				b.ReportMetric(time.Since(began).Seconds(), "s-"+what)
				b.ReportMetric((cpuTime(b, s.ControllerPID()) - cpu).Seconds(), "s-controller-cpu-"+what)
			}
			began, cpu := time.Now(), cpuTime(b, s.ControllerPID())
			fleet := startFleet(s, 10_000, join)
			fleet.awaitConnected()
			report("first", began, cpu)

			s.KillController()
			began = time.Now()
			check(b, s.StartController(b.Context()))
			fleet.awaitConnected()
			report("back", began, 0)
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkAgentFootprint watches a real node's agent, over TLS, for two idle minutes.
func BenchmarkAgentFootprint(b *testing.B) {
	s := startSite(b, lab.SiteSpec{TLS: true, Site: twoGroups, Spec: lab.Spec{Nodes: nodesNamed(1, "bes1")}})
	for kind, host := range map[string]string{"node": "bes1", "access": "ap1"} {
		defer func(pid int, began time.Time, before time.Duration) {
			b.ReportMetric(100*(cpuTime(b, pid)-before).Seconds()/time.Since(began).Seconds(), "%cpu-"+kind)
			b.ReportMetric(procStatusMB(b, pid, "VmRSS"), "MB-resident-"+kind)
			b.ReportMetric(procStatusMB(b, pid, "RssAnon"), "MB-private-"+kind)
		}(s.Host(host).PIDs("groupshare")[0], time.Now(), cpuTime(b, s.Host(host).PIDs("groupshare")[0]))
	}
	for b.Loop() {
		s.awaitCyclesFor(2 * time.Minute)
	}
}

func cpuTime(b *testing.B, pid int) (total time.Duration) {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	check(b, err)
	for _, file := range threads {
		stat, err := os.ReadFile(file)
		check(b, err)
		nanoseconds, err := strconv.ParseInt(strings.Fields(string(stat))[0], 10, 64)
		check(b, err)
		total += time.Duration(nanoseconds)
	}
	return total
}
