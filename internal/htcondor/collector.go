package htcondor

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// CollectorInfo is what the collector says of itself and of the access points.
type CollectorInfo struct {
	// Started is when the collector started, to within a second or two. It is zero while a fresh one has not said.
	Started time.Time
	// Schedds is sorted by name.
	Schedds []Schedd
}

// Schedd is one job queue. The zero value is this machine's.
type Schedd struct {
	Name    string
	Address string
	// Machine is the host that it runs on.
	Machine string
}

// args are the options that aim a tool at the schedd.
func (s Schedd) args() []string {
	if s.Name == "" {
		return nil
	}
	return []string{"-name", s.Name}
}

// Collector reads the collector's start and the list of schedds.
func (t *Tools) Collector(ctx context.Context) (CollectorInfo, error) {
	var info CollectorInfo
	// A collector's own ad has no DaemonStartTime. Where others report to it, the restart of any loses nodes.
	err := t.query(ctx, status("-collector"), columns("StatsLastUpdateTime - StatsLifetime"), func(r *row) {
		if started := r.time(); started.After(info.Started) {
			info.Started = started
		}
	})
	if err != nil {
		return CollectorInfo{}, err
	}
	err = t.query(ctx, status("-schedd"), columns("Name", "MyAddress", "Machine"), func(r *row) {
		info.Schedds = append(info.Schedds, Schedd{Name: r.text(), Address: r.text(), Machine: r.text()})
	})
	if err != nil {
		return CollectorInfo{}, err
	}
	slices.SortFunc(info.Schedds, func(a, b Schedd) int { return cmp.Compare(a.Name, b.Name) })
	return info, nil
}

// HasNode reports whether the collector knows a node that meets OnNode.
func (t *Tools) HasNode(ctx context.Context, name string) (bool, error) {
	known := false
	constraint := isNamed("Machine", name)
	err := t.query(ctx, status("-slots", "-limit", "1", "-constraint", constraint), columns("Machine"), func(*row) { known = true })
	return known, err
}

func status(args ...string) call {
	return call{tool: "condor_status", args: append(args, "-sort", "no")}
}

func queue(s Schedd, args ...string) call {
	return call{tool: "condor_q", args: slices.Concat(s.args(), []string{"-allusers", "-stream-results"}, args)}
}
