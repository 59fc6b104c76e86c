package htcondor

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
)

// Installation is how one daemon is set up.
type Installation struct {
	// Role is manager, access or execute.
	Role, Host string
	// Name is the daemon's own.
	Name string
	// Stamp is that of our generated config; empty if the daemon has none.
	Stamp string
	// Overridden says that a later file took our clause out of a node's START.
	Overridden bool
	// Unguarded says that one of a node's slots admits jobs without our clause.
	Unguarded bool
	// Older says that a node's agent or config is of the release that lent whole nodes only.
	Older bool
	// Rank is a node's RANK, if that can prefer one job to another. Dedicated says that it prefers only those of
	// the dedicated scheduler, as HTCondor requires of a node for parallel jobs.
	Rank      string
	Dedicated bool

	address string
}

// Installations lists the negotiators, schedds and nodes that the collector knows.
func (t *Tools) Installations(ctx context.Context) ([]Installation, error) {
	found := map[[2]string]*Installation{}
	// The nodes with a slot whose START lacks our clause, by that START.
	lacking := map[string][]*Installation{}
	for _, daemon := range []struct{ role, kind, stamp string }{
		{"manager", "-negotiator", "GsConfigManager"}, {"access", "-schedd", "GsConfigAccess"}, {"execute", "-slots", "GsConfigExecute"},
	} {
		cols := append(columns("toLower(Machine)", "Name", "MyAddress", daemon.stamp, isOlder, "Draining", "unresolved(Rank)"),
			column{"Rank", true}, column{"Start", true}, column{"Requirements", true}, column{"WithinResourceLimits", true})
		err := t.query(ctx, status(daemon.kind, "-constraint", "DynamicSlot =!= true"), cols, func(r *row) {
			seen := Installation{Role: daemon.role, Host: r.text(), Name: r.text(), address: r.text(), Stamp: r.name()}
			key := [2]string{seen.Role, seen.Host}
			i := cmp.Or(found[key], &seen)
			found[key] = i
			if daemon.role != "execute" {
				return
			}
			i.Older = r.flag()
			draining := r.flag()
			i.noteRank(r.name(), r.literal())
			if start := r.literal(); i.Stamp != "" && !draining && !strings.Contains(start, ourClause) {
				lacking[start] = append(lacking[start], i)
				i.Unguarded = i.Unguarded || !guards(r.literal(), r.literal())
			}
		})
		if err != nil {
			return nil, err
		}
	}
	for _, nodes := range lacking {
		// A slot's ad does not show whether the START is its type's own. One node answers for all that look alike.
		start, err := t.setting(ctx, "START", "-startd", "-address", nodes[0].address)
		for _, i := range nodes {
			i.Overridden = i.Overridden || err == nil && !strings.Contains(start, ourClause)
		}
	}
	var all []Installation
	for _, i := range found {
		all = append(all, *i)
	}
	slices.SortFunc(all, func(a, b Installation) int { return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Host, b.Host)) })
	return all, nil
}

const ourClause = "GsAdmits"

// guards reports whether a slot's Requirements hold our clause apart from START, or admit no job at all.
func guards(requirements, withinLimits string) bool {
	names := slices.Collect(references(requirements))
	return !slices.Contains(names, "start") || strings.Contains(requirements, ourClause) ||
		slices.Contains(names, "withinresourcelimits") && strings.Contains(withinLimits, ourClause)
}

// noteRank takes a slot's RANK, with the attributes of a job that it depends on.
func (i *Installation) noteRank(ofTheJob, rank string) {
	if dedicated := strings.EqualFold(ofTheJob, "Scheduler"); ofTheJob != "" && (i.Rank == "" || i.Dedicated && !dedicated) {
		i.Rank, i.Dedicated = rank, dedicated
	}
}

// Negotiation is the part of the negotiator's config that bears on lending.
type Negotiation struct {
	// Groups is GROUP_NAMES.
	Groups []QuotaGroup
	// Preemption is PREEMPTION_REQUIREMENTS, if it can evict a job for a user of better priority.
	Preemption string
	// ConsidersPreemption is false if not even a node's RANK evicts.
	ConsidersPreemption bool
}

// QuotaGroup is an accounting group of the negotiator.
type QuotaGroup struct {
	Name string
	// Capped says that the group never gets more than its quota.
	Capped bool
	// Quota is its GROUP_QUOTA, in cores, if it has one.
	Quota string
}

// Negotiation asks the running negotiator.
func (t *Tools) Negotiation(ctx context.Context) (n Negotiation, err error) {
	setting := func(name string) (value string) {
		if err == nil {
			value, err = t.setting(ctx, name, "-negotiator")
		}
		return value
	}
	n.ConsidersPreemption = isTrue(setting("NEGOTIATOR_CONSIDER_PREEMPTION"))
	if rule := setting("PREEMPTION_REQUIREMENTS"); n.ConsidersPreemption && !strings.EqualFold(rule, "false") {
		n.Preemption = rule
	}
	surplus, regroup := setting("GROUP_ACCEPT_SURPLUS"), setting("GROUP_AUTOREGROUP")
	for _, name := range strings.Fields(strings.ReplaceAll(setting("GROUP_NAMES"), ",", " ")) {
		n.Groups = append(n.Groups, QuotaGroup{
			Name: name, Quota: setting("GROUP_QUOTA_" + name),
			Capped: !isTrue(cmp.Or(setting("GROUP_ACCEPT_SURPLUS_"+name), surplus)) && !isTrue(cmp.Or(setting("GROUP_AUTOREGROUP_"+name), regroup)),
		})
	}
	return n, err
}

// ReadsVOs asks a running schedd whether it gives jobs the VO of their proxy.
func (t *Tools) ReadsVOs(ctx context.Context, schedd Schedd) (bool, error) {
	value, err := t.setting(ctx, "USE_VOMS_ATTRIBUTES", append(schedd.args(), "-schedd")...)
	return isTrue(value), err
}

// setting asks a running daemon for a value of its config, which is empty if it is not defined.
func (t *Tools) setting(ctx context.Context, name string, daemon ...string) (string, error) {
	out, err := t.Run(ctx, nil, "condor_config_val", append(daemon, name)...)
	failure, failed := errors.AsType[*Error](err)
	if strings.HasPrefix(string(out), "Not defined") || failed && strings.HasPrefix(failure.Stderr, "Not defined") && errors.As(err, new(*exec.ExitError)) {
		return "", nil
	}
	return strings.TrimSpace(string(out)), err
}

func isTrue(value string) bool { return strings.EqualFold(value, "true") }

// Submitter is a user, with an accounting group that it has submitted under, or none, and the node that those jobs ran on, or none.
type Submitter struct{ User, AccountingGroup, Node string }

// recentJobs is how far back Submitters looks in a schedd's history.
const recentJobs = "10000"

// CountJobs adds the jobs in a schedd's queue and its recent history to seen. After an error it may have added some.
func (t *Tools) CountJobs(ctx context.Context, schedd Schedd, seen map[Submitter]int) error {
	cols := columns("Owner", "AcctGroup", "AccountingGroup", "RemoteHost ?: LastRemoteHost")
	visit := func(r *row) {
		s := Submitter{User: r.name(), AccountingGroup: r.name()}
		if account := r.name(); s.AccountingGroup == "" {
			s.AccountingGroup = account[:max(0, strings.LastIndexByte(account, '.'))]
		}
		slot := r.name()
		s.Node = strings.ToLower(slot[strings.LastIndexByte(slot, '@')+1:])
		seen[s]++
	}
	history := call{tool: "condor_history", args: append(schedd.args(), "-limit", recentJobs)}
	return errors.Join(t.query(ctx, queue(schedd), cols, visit), t.query(ctx, history, cols, visit))
}
