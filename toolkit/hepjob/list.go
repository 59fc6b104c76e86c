package hepjob

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"groupshare/internal/format/table"
	"groupshare/toolkit"
)

func listFlags() []flag {
	return []flag{
		{names: "-u --user", takes: optional, value: "[NAME]", help: "one user's jobs; your own if there is no name"},
		{names: "-i --id", takes: several, value: "JOB...", help: "these jobs or clusters"},
		groupFlag(),
		{names: "-hold --hold", help: "held jobs, with their reasons"},
		{names: "-run --run", help: "running jobs"},
		{names: "-stat", takes: one, value: "STATE", help: "jobs in one state: I, R, H, C, X or S"},
	}
}

var letters = map[toolkit.State]string{
	toolkit.Idle: "I", toolkit.Running: "R", toolkit.Held: "H", toolkit.Completed: "C", toolkit.Removed: "X", toolkit.Suspended: "S",
}

func (l line) filter(self string) (toolkit.Filter, error) {
	f := toolkit.Filter{IDs: slices.Concat(l.values["-i"], l.words), Group: l.text("-g")}
	if l.has("-u") {
		f.User = cmp.Or(l.text("-u"), self)
	}
	wanted := strings.ToUpper(l.text("-stat"))
	for key, letter := range map[string]string{"-hold": "H", "-run": "R"} {
		if l.has(key) && cmp.Or(wanted, letter) != letter {
			return f, usagef("give only one of -hold, -run and -stat")
		} else if l.has(key) {
			wanted = letter
		}
	}
	for state, letter := range letters {
		if letter == wanted {
			f.State = state
		}
	}
	if l.has("-stat") && f.State == "" {
		return f, usagef("-stat takes I, R, H, C, X or S, not %q", l.text("-stat"))
	}
	return f, checkIDs(f.IDs)
}

// list prints a heading, the jobs and three more lines: scripts take four lines for an empty queue.
func (s *Session) list(ctx context.Context, l line) error {
	filter, err := l.filter(s.Client.User())
	if err != nil {
		return err
	}
	jobs, err := s.Client.Jobs(ctx, filter)
	if err != nil {
		return err
	}
	if l.has("-hold") {
		s.printHeld(jobs)
	} else {
		s.printJobs(jobs)
	}
	count := map[toolkit.State]int{}
	for i := range jobs {
		count[jobs[i].State]++
	}
	s.printf("\n%d jobs; %d completed, %d removed, %d idle, %d running, %d held, %d suspended\n\n", len(jobs),
		count[toolkit.Completed], count[toolkit.Removed], count[toolkit.Idle], count[toolkit.Running], count[toolkit.Held], count[toolkit.Suspended])
	return nil
}

func (s *Session) printJobs(jobs []toolkit.Job) {
	const layout = "%-14s %-14s %-11s %12s %-2s %-3v %-6s %s\n"
	s.printf(layout, "JOBID", "OWNER", "SUBMITTED", "RUN_TIME", "ST", "PRI", "SIZE", "CMD")
	for i := range jobs {
		j := &jobs[i]
		command := table.Printable(strings.TrimSpace(filepath.Base(j.Command) + " " + j.Arguments))
		s.printf(layout, j.ID, j.User, s.date(j.Submitted), runTime(j.RunSeconds), letters[j.State], j.Priority, fmt.Sprintf("%.1f", j.UsedMB), command)
	}
}

func (s *Session) printHeld(jobs []toolkit.Job) {
	const layout = "%-14s %-14s %-11s %s\n"
	s.printf(layout, "JOBID", "OWNER", "HELD_SINCE", "HOLD_REASON")
	for i := range jobs {
		s.printf(layout, jobs[i].ID, jobs[i].User, s.date(jobs[i].Since), table.Printable(jobs[i].HoldReason))
	}
}

func (s *Session) date(t time.Time) string { return t.In(s.Zone).Format("1/2 15:04") }

func runTime(seconds int64) string {
	return fmt.Sprintf("%d+%02d:%02d:%02d", seconds/86400, seconds/3600%24, seconds/60%60, seconds%60)
}
