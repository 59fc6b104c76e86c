// Package replay runs a recorded workload on a modelled pool. Only the nodes, the negotiator and the clock
// are modelled: planning, tuning, weights and billing are the product's own.
package replay

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"groupshare/conf"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
)

// Job is one job as it was recorded.
type Job struct {
	Group, User string
	// Submit is in Unix seconds.
	Submit int64
	// Requested is zero if the job asked for no walltime.
	RunTime, Requested time.Duration
	Size               pool.Resources
}

// Trace is a recorded workload.
type Trace struct {
	Jobs []Job
	// Hosts are the nodes on which the jobs ran, where the files say so.
	Hosts []Host
	// Skipped counts the records that hold no job to replay, and Passed describes the files that hold none.
	Skipped history.Tally
	Passed  []string
	// Credits name those whom the files ask to acknowledge.
	Credits []string
}

// Read reads SWF traces and HTCondor history files, plain or gzipped, and folders of them. The config maps a
// history's accounting groups to groups.
func Read(config *conf.Config, stdin io.Reader, paths ...string) (*Trace, error) {
	files, err := history.List(paths)
	if err != nil {
		return nil, fmt.Errorf("reading the workload: %w", err)
	}
	trace := new(Trace)
	histories := newHistories(config, trace)
	err = files.Each(stdin, func(path string, file io.Reader) error {
		decoded, _, err := history.Decode(file)
		if err != nil {
			return history.NoJobsError{Cause: err}
		}
		text := bufio.NewReaderSize(decoded, maxLine)
		head, err := text.Peek(maxLine)
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case history.Sniff(head):
			return histories.read(path, text)
		}
		return readSWF(text, trace)
	})
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(histories.hosts)) {
		trace.Hosts = append(trace.Hosts, histories.hosts[name].host(name))
	}
	trace.Passed = files.Passed()
	return trace, nil
}

// maxLine is the longest line of a trace, and how far into a file we look to tell its format.
const maxLine = 64 << 10
