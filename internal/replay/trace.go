// Package replay runs a recorded workload on a modelled pool. Only the nodes, the negotiator and the clock
// are modelled: planning, tuning, weights and billing are the product's own.
package replay

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"groupshare/conf"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
)

// Job is one job as it was recorded.
type Job struct {
	Group string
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
	Hosts []string
	// NeverRan counts the records that hold no job to replay.
	NeverRan int
	// Credits name those whom the files ask to acknowledge.
	Credits []string
}

// Read reads SWF traces and HTCondor history files, plain or gzipped. The config maps a history's
// accounting groups to groups.
func Read(config *conf.Config, paths ...string) (*Trace, error) {
	trace := new(Trace)
	histories := newHistories(config, trace)
	for _, path := range paths {
		if err := readFile(path, trace, histories); err != nil {
			return nil, err
		}
	}
	return trace, nil
}

func readFile(path string, trace *Trace, histories *histories) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("reading the workload: %w", err)
	}
	defer file.Close()
	text, err := openText(file)
	if err == nil {
		if head, _ := text.Peek(text.Buffered()); history.Sniff(head) {
			err = histories.read(text)
		} else {
			err = readSWF(text, trace)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// maxLine is the longest line of a trace, and how far into a file we look to tell its format.
const maxLine = 64 << 10

// openText undoes compression, and skips a byte order mark.
func openText(r io.Reader) (*bufio.Reader, error) {
	text := bufio.NewReaderSize(r, maxLine)
	if begins(text, "\x1f\x8b") {
		unzipped, err := gzip.NewReader(text)
		if err != nil {
			return nil, err
		}
		text = bufio.NewReaderSize(unzipped, maxLine)
	}
	if begins(text, "\xff\xfe") || begins(text, "\xfe\xff") {
		return nil, errors.New("the file is in UTF-16; save it as UTF-8")
	}
	const mark = "\xef\xbb\xbf"
	if begins(text, mark) {
		_, _ = text.Discard(len(mark))
	}
	if _, err := text.Peek(maxLine); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return text, nil
}

func begins(r *bufio.Reader, prefix string) bool {
	head, _ := r.Peek(len(prefix))
	return string(head) == prefix
}
