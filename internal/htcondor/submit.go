package htcondor

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// Submission is one call of condor_submit.
type Submission struct {
	// Lines is the whole description, unless there is a File: then they override its commands.
	Lines []string
	File  string
	// Macros holds NAME=VALUE pairs that are set before File is read.
	Macros []string
	// Warnings receives what condor_submit says of a description that it accepts.
	Warnings io.Writer
}

// Cluster is the jobs of one submission.
type Cluster struct{ ID, Jobs int }

// Submit queues jobs. A submit file may make several clusters.
func (t *Tools) Submit(ctx context.Context, schedd Schedd, s Submission) ([]Cluster, error) {
	var out bytes.Buffer
	c := call{tool: "condor_submit", args: append(schedd.args(), "-terse"), stdout: &out, warnings: s.Warnings}
	if s.File == "" {
		c.args, c.stdin = append(c.args, "-"), strings.NewReader(strings.Join(s.Lines, "\n")+"\n")
	} else {
		for _, line := range s.Lines {
			c.args = append(c.args, "-append", line)
		}
		c.args = append(append(c.args, s.Macros...), "-file", s.File)
	}
	if err := t.run(ctx, c); err != nil {
		return nil, err
	}
	clusters := parseClusters(out.String())
	if len(clusters) == 0 {
		return nil, fmt.Errorf("condor_submit queued no job: %s", cmp.Or(strings.TrimSpace(out.String()), "the queue statement has no items"))
	}
	return clusters, nil
}

var queueStatement = regexp.MustCompile(`(?im)^[ \t]*(queue|include)\b.*$`)

// QueuesOne reports whether a submit file is sure to queue just one job.
func QueuesOne(text string) bool {
	said := strings.Join(strings.Fields(strings.Join(queueStatement.FindAllString(text, 2), " ")), " ")
	return strings.EqualFold(said, "queue") || strings.EqualFold(said, "queue 1")
}

// parseClusters reads lines such as "12.0 - 12.4".
func parseClusters(out string) []Cluster {
	var clusters []Cluster
	for line := range strings.Lines(out) {
		from, to, _ := strings.Cut(strings.TrimSpace(line), " - ")
		first, err1 := ParseJobID(from)
		last, err2 := ParseJobID(to)
		if err1 == nil && err2 == nil {
			clusters = append(clusters, Cluster{ID: first.Cluster, Jobs: last.Proc - first.Proc + 1})
		}
	}
	return clusters
}
