package replay

import (
	"io"
	"slices"
	"strings"

	"groupshare/conf"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
)

// histories gathers the jobs of HTCondor history files. A job may have several runs, in several files;
// its last one is replayed.
type histories struct {
	config *conf.Config
	trace  *Trace
	seen   map[pool.GlobalJobID]lastRun
	hosts  map[string]*hostUse
}

// lastRun is a job's place in the trace, and when the run that is kept there ended.
type lastRun struct {
	index int
	end   int64
}

func newHistories(config *conf.Config, trace *Trace) *histories {
	return &histories{config: config, trace: trace, seen: map[pool.GlobalJobID]lastRun{}, hosts: map[string]*hostUse{}}
}

func (h *histories) read(path string, text io.Reader) error {
	return h.trace.Skipped.Read(path, text, func(record *history.Record) error {
		h.add(&record.Runs[len(record.Runs)-1])
		return nil
	})
}

// add relies on the history's own bounds on a run, which are within those on a job.
func (h *histories) add(run *history.Run) {
	for _, host := range append([]history.Host{{Node: run.Node}}, run.Hosts...) {
		if host.Node != "" && h.hosts[host.Node] == nil {
			h.hosts[host.Node] = new(hostUse)
		}
	}
	j := Job{Group: h.groupOf(run.Group), User: run.User, Submit: run.Submit.Unix(), RunTime: run.End.Sub(run.Start), Requested: run.Limit, Size: run.Size}
	last, known := h.seen[run.Job]
	switch {
	case !known || run.Job == pool.GlobalJobID{}:
		last.index, h.trace.Jobs = len(h.trace.Jobs), append(h.trace.Jobs, j)
	case run.End.Unix() > last.end:
		h.trace.Jobs[last.index] = j
	default:
		return
	}
	h.seen[run.Job] = lastRun{last.index, run.End.Unix()}
	if run.Node != "" {
		h.hosts[run.Node].add(run)
	}
}

// groupOf finds the group that owns an accounting group, or else gives the top of its tree.
func (h *histories) groupOf(accountingGroup string) string {
	name := strings.ToLower(accountingGroup)
	for {
		if group := h.config.Canonical(name); h.config.Groups[group] != nil {
			return group
		}
		for _, group := range h.config.GroupNames() {
			if slices.ContainsFunc(h.config.Groups[group].AccountingGroups, func(own string) bool { return strings.EqualFold(own, name) }) {
				return group
			}
		}
		dot := strings.LastIndexByte(name, '.')
		if dot < 0 {
			return name
		}
		name = name[:dot]
	}
}
