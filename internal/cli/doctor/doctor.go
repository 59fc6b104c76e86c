// Package doctor checks a whole installation, and says how to mend each fault.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"groupshare/conf"
	"groupshare/controller/members"
	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/htcondor"
	"groupshare/internal/version"
)

// Level says how much a finding matters.
type Level string

// The levels. A warning may be as the admin intends, as during a roll-out.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Fault   Level = "fault"
)

// Finding is one result of a check.
type Finding struct {
	Level   Level  `json:"level"`
	Check   string `json:"check"`
	Hosts   string `json:"hosts"`
	Problem string `json:"problem"`
	Remedy  string `json:"remedy"`
}

// Facts is what the checks judge. A source that failed leaves its error, and the checks that need it do not run.
type Facts struct {
	Config *conf.Config
	Now    time.Time
	// Version is this program's.
	Version string

	Members    map[string][]string
	MembersErr error

	Installations []htcondor.Installation
	PoolErr       error

	Negotiation   htcondor.Negotiation
	NegotiatorErr error

	Likes    []Like
	LikesErr error

	// WithoutVOs holds the access points whose jobs get no VO. It is asked only if a rule needs one.
	WithoutVOs []string
	VOsErr     error

	Status     api.Status
	Nodes      []api.Node
	Agents     []api.AgentInfo
	Collectors []api.Collector
	Gaps       []api.Gap
	Scores     []api.NodeScore
	Hosts      []api.Host
	ServerErr  error
}

// recentGaps is how far back gaps in the ledger are worth a word.
const recentGaps = 7 * 24 * time.Hour

// Gather asks HTCondor and the server.
func Gather(ctx context.Context, config *conf.Config, tools *htcondor.Tools, server api.Conn, now func() time.Time) *Facts {
	f := &Facts{Config: config, Version: version.String()}
	f.Members, f.MembersErr = members.Resolve(ctx, config)
	f.Installations, f.PoolErr = tools.Installations(ctx)
	f.Negotiation, f.NegotiatorErr = tools.Negotiation(ctx)
	if slices.ContainsFunc(config.Jobs.Rules, func(r conf.JobRule) bool { return r.VO != "" }) {
		f.askForVOs(ctx, tools)
	}

	var nodes api.NodeList
	ask(ctx, f, server, api.GetStatus, api.None{}, &f.Status)
	f.Now = now()
	ask(ctx, f, server, api.ListNodes, api.NodeQuery{}, &nodes)
	ask(ctx, f, server, api.ListAgents, api.None{}, &f.Agents)
	ask(ctx, f, server, api.ListCollectors, api.None{}, &f.Collectors)
	ask(ctx, f, server, api.ListGaps, api.GapQuery{From: f.Now.Add(-recentGaps)}, &f.Gaps)
	ask(ctx, f, server, api.ListScores, api.None{}, &f.Scores)
	f.Nodes = nodes.Nodes
	if f.ServerErr == nil {
		f.Hosts, _ = api.ListHosts.Call(ctx, server, api.None{}) // only an admin may list them
	}
	if attribute := config.Site.OwnerAttribute; attribute != "" && f.PoolErr == nil {
		f.askForLabels(ctx, tools, attribute)
	}
	if f.PoolErr == nil {
		f.LikesErr = f.askForLikes(ctx, tools)
	}
	return f
}

// askForLabels lets the config know the owners by label: as the server remembers them, or else as the nodes show them.
func (f *Facts) askForLabels(ctx context.Context, tools *htcondor.Tools, attribute string) {
	var labels map[string]string
	labels, f.PoolErr = tools.Labels(ctx, attribute)
	for _, node := range f.Nodes {
		if group := f.Config.Groups[node.Owner]; group != nil && len(group.NodeLabels) > 0 {
			labels[node.Name] = group.NodeLabels[0]
		}
	}
	f.Config = f.Config.WithLabels(labels)
}

func (f *Facts) askForVOs(ctx context.Context, tools *htcondor.Tools) {
	for _, i := range f.Installations {
		if i.Role != "access" {
			continue
		}
		if reads, err := tools.ReadsVOs(ctx, htcondor.Schedd{Name: i.Name}); err != nil {
			f.VOsErr = errors.Join(f.VOsErr, fmt.Errorf("%s: %w", i.Host, err))
		} else if !reads {
			f.WithoutVOs = append(f.WithoutVOs, i.Host)
		}
	}
}

func ask[In, Out any](ctx context.Context, f *Facts, server api.Conn, endpoint api.Endpoint[In, Out], in In, out *Out) {
	if f.ServerErr == nil {
		*out, f.ServerErr = endpoint.Call(ctx, server, in)
	}
}

// exam collects the findings of one check.
type exam struct {
	*Facts
	name     string
	findings []Finding
}

func (e *exam) find(level Level, remedy, format string, args ...any) {
	e.findings = append(e.findings, Finding{Level: level, Check: e.name, Problem: fmt.Sprintf(format, args...), Remedy: remedy})
}

// findOn adds one finding for all the hosts, if there are any.
func (e *exam) findOn(hosts []string, level Level, remedy, format string, args ...any) {
	if len(hosts) > 0 {
		e.find(level, remedy, format, args...)
		e.findings[len(e.findings)-1].Hosts = hostlist.Compress(hosts)
	}
}

// Check returns at least one finding for each check.
func Check(f *Facts) []Finding {
	pool, server := f.PoolErr == nil, f.ServerErr == nil
	var all []Finding
	for _, check := range []struct {
		name     string
		possible bool
		run      func(*exam)
	}{
		{"sources", true, (*exam).sources},
		{"condor-config", pool, (*exam).condorConfig},
		{"agents", pool && server, (*exam).agents},
		{"nodes", pool, (*exam).nodes},
		{"lending", pool, (*exam).lending},
		{"epoch-history", pool && server, (*exam).epochHistory},
		{"clocks", server, (*exam).clocks},
		{"store", server, (*exam).store},
		{"scores", server, (*exam).scores},
		{"quotas", f.NegotiatorErr == nil, (*exam).quotas},
		{"preemption", pool && f.NegotiatorErr == nil, (*exam).preemption},
		{"groups", true, (*exam).groups},
		{"job-rules", pool, (*exam).jobRules},
	} {
		e := &exam{Facts: f, name: check.name}
		if check.possible {
			check.run(e)
		} else {
			e.find(Warning, "Mend the sources first.", "not checked")
		}
		if len(e.findings) == 0 {
			e.findings = []Finding{{Level: OK, Check: check.name}}
		}
		all = append(all, e.findings...)
	}
	return append(all, f.nextUpgradeStep()...)
}
