package test

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"groupshare/internal/api"
)

// loggedRun is a run as the job's own event log tells it.
type loggedRun struct {
	node string
	// after is the job's event before the run, and until the one that shows it over.
	after, began, until time.Time
	// silent says that nothing logged its end, so that until is only a bound.
	silent bool
}

var (
	logEvent = regexp.MustCompile(`(?m)^(\d{3}) \(0*(\d+)\.0*(\d+)\.\d+\) (\S+ \S+) (.*)`)
	logAlias = regexp.MustCompile(`alias=([\w.-]+)`)
)

// readEventLog adds a schedd's runs, by "schedd#cluster.proc".
func readEventLog(path, schedd string, runs map[string][]*loggedRun) error {
	text, err := os.ReadFile(path)
	last, running := map[string]time.Time{}, map[string]*loggedRun{}
	for _, event := range logEvent.FindAllStringSubmatch(string(text), -1) {
		job := fmt.Sprintf("%s#%s.%s", schedd, event[2], event[3])
		at, err := time.ParseInLocation(time.DateTime, event[4], time.Local)
		if err != nil {
			return err
		}
		run := running[job]
		switch event[1] {
		case "000": // submitted
			last[job] = at
		case "001": // executing
			if run != nil {
				run.until, run.silent = at, true
			}
			running[job] = &loggedRun{node: logAlias.FindStringSubmatch(event[5])[1], after: last[job], began: at}
			runs[job], last[job] = append(runs[job], running[job]), at
		case "004", "005", "007", "009", "012", "024": // evicted, terminated, shadow exception, aborted, held, reconnection failed
			if run != nil {
				run.until, run.silent = at, event[1] == "007" || event[1] == "024"
				delete(running, job)
			}
		}
	}
	return err
}

// matchEventLogs holds the ledger against the logs, run for run.
func matchEventLogs(entries []api.Entry, logged map[string][]*loggedRun) error {
	// The shadow writes the record and the event one after the other, and starts the job some time after itself.
	const slack = 10 * time.Second
	booked := map[string][]api.Entry{}
	for _, e := range entries {
		job := e.Job[:strings.LastIndexByte(e.Job, '#')]
		booked[job] = append(booked[job], e)
	}
	if err := differs(slices.Sorted(maps.Keys(logged)), slices.Sorted(maps.Keys(booked))); err != nil {
		return err
	}
	for job, runs := range logged {
		if len(booked[job]) != len(runs) {
			return fmt.Errorf("%s ran %d times, and the ledger has %+v", job, len(runs), booked[job])
		}
		for i, run := range runs {
			e := booked[job][i]
			starts := !e.Start.Before(run.after) && e.Start.Sub(run.began).Abs() <= slack && (e.Estimated || !e.Start.After(run.began))
			ends := !e.End.Before(e.Start) && (run.silent && !e.End.After(run.until.Add(slack)) || e.End.Sub(run.until).Abs() <= slack)
			if e.Node != run.node || !starts || !ends || e.Estimated && !run.silent {
				return fmt.Errorf("%s: the log has %+v, and the ledger %+v", job, *run, e)
			}
		}
	}
	return nil
}
