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

func startFleet(s site, size int) *fleet {
	f, token := &fleet{site: s, size: size}, s.token("fleet", api.Agent, "")
	var running sync.WaitGroup
	s.t.Cleanup(running.Wait)
	for n := range size {
		credential := &agent.Credential{Kind: api.NodeKind, Host: fmt.Sprintf("g%d-%d", n/nodesPerGroup, n%nodesPerGroup), Log: hclog.NewNullLogger()}
		o := agent.Options{
			Host: credential.Host, Log: credential.Log, Now: time.Now,
			Connect: func() (api.Conn, error) { return credential.Over(s.Connect(token)), nil },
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
