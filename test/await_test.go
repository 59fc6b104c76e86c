package test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/api"
)

// A gate keeps jobs running, at no cost in CPU, until the test opens it.
type gate struct {
	s    site
	lock *os.File
}

func (s site) newGate() gate {
	s.t.Helper()
	path := filepath.Join(s.Work, "gate-"+rand.Text())
	check(s.t, s.WriteFile(path, "", 0o644))
	lock, err := os.Open(path)
	check(s.t, err)
	s.t.Cleanup(func() { lock.Close() })
	check(s.t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	return gate{s, lock}
}

// jobs describes n jobs that end, with success, once the gate is open.
func (g gate) jobs(n int, lines ...string) string {
	return fmt.Sprintf("executable = /usr/bin/flock\narguments = -s %s /bin/true\n%s\nqueue %d", g.lock.Name(), strings.Join(lines, "\n"), n)
}

func (g gate) open() {
	g.s.t.Helper()
	check(g.s.t, syscall.Flock(int(g.lock.Fd()), syscall.LOCK_UN))
}

// differs is an error that shows how got departs from want, or nil.
func differs[T any](want, got T) error {
	if diff := cmp.Diff(want, got); diff != "" {
		return errors.New("(-want +got)\n" + diff)
	}
	return nil
}

// awaitRunning waits until the jobs that run are, by "GROUP on NODE", exactly these.
func (s site) awaitRunning(want map[string]int) {
	s.t.Helper()
	s.await(fmt.Sprint("the running jobs to be ", want), func() error {
		slots, err := s.Slots(s.t.Context(), `State == "Claimed" && (Activity == "Busy" || Activity == "Retiring")`, `strcat(GsGroup ?: "none", " on ", Machine)`)
		got := map[string]int{}
		for _, slot := range slots {
			got[slot[0]]++
		}
		return errors.Join(err, differs(want, got))
	})
}

// awaitModes waits until the collector shows these nodes in these modes.
func (s site) awaitModes(want map[string]string) {
	s.t.Helper()
	s.await(fmt.Sprint("the modes to be ", want), func() error {
		slots, err := s.Slots(s.t.Context(), "DynamicSlot =!= true", "Machine", "GsMode")
		got := map[string]string{}
		for _, slot := range slots {
			if _, wanted := want[slot[0]]; wanted {
				got[slot[0]] = slot[1]
			}
		}
		return errors.Join(err, differs(want, got))
	})
}

// awaitFinished waits until n jobs of a cluster have left the queue, and fails unless each succeeded at its one start.
func (s site) awaitFinished(cluster string, n int) {
	s.t.Helper()
	var jobs [][]string
	s.await("cluster "+cluster+" to finish", func() (err error) {
		// A schedd that restarts under a young job may never hear of its start.
		jobs, err = s.History(s.t.Context(), "ClusterId == "+cluster, "ProcId", "JobStatus", "ExitCode", "max({NumJobStarts, 1})")
		return errors.Join(err, differs(n, len(jobs)))
	})
	for _, job := range jobs {
		if err := differs([]string{"4", "0", "1"}, job[1:]); err != nil {
			s.t.Errorf("job %s.%s: status, exit code and starts %v", cluster, job[0], err)
		}
	}
}

// awaitCyclesFor returns once the controller has planned on a reading that is span younger than now.
func (s site) awaitCyclesFor(span time.Duration) {
	s.t.Helper()
	until := time.Now().Add(span)
	s.await("more cycles", func() error {
		if status := ask(s, api.GetStatus, api.None{}); status.Cycle.Before(until) {
			return fmt.Errorf("the last cycle was at %v", status.Cycle)
		}
		return nil
	})
}

// awaitStatusSays waits until `groupshare status` warns with some text.
func (s site) awaitStatusSays(text string) {
	s.t.Helper()
	s.await("status to say "+text, func() error {
		out, err := s.AdminCommand(s.t.Context(), "status").CombinedOutput()
		if err != nil || !strings.Contains(string(out), text) {
			return errors.Join(err, errors.New(string(out)))
		}
		return nil
	})
}

// modeHistory returns every change of mode or role that the controller has recorded, by node.
func (s site) modeHistory() map[string][]api.ModeChange {
	s.t.Helper()
	history := map[string][]api.ModeChange{}
	for _, node := range ask(s, api.ListNodes, api.NodeQuery{}).Nodes {
		history[node.Name] = ask(s, api.GetNode, api.NodeName{Node: node.Name}).Changes
	}
	return history
}
