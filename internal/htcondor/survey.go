package htcondor

import (
	"cmp"
	"context"
	"errors"
	"maps"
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
	// Rank is a node's RANK, if that can prefer one job to another.
	Rank string
}

// Installations lists the negotiators, schedds and nodes that the collector knows.
func (t *Tools) Installations(ctx context.Context) ([]Installation, error) {
	found := map[[2]string]Installation{}
	for _, daemon := range []struct{ role, kind, stamp string }{
		{"manager", "-negotiator", "GsConfigManager"}, {"access", "-schedd", "GsConfigAccess"}, {"execute", "-slots", "GsConfigExecute"},
	} {
		cols := append(columns("toLower(Machine)", "Name", daemon.stamp, "Draining"), column{"Start", true}, column{"Rank", true})
		err := t.query(ctx, status(daemon.kind, "-constraint", "DynamicSlot =!= true"), cols, func(r *row) {
			i := Installation{Role: daemon.role, Host: r.text(), Name: r.text(), Stamp: r.name()}
			draining, start, rank := r.flag(), r.literal(), r.literal()
			if daemon.role == "execute" {
				i.Overridden = i.Stamp != "" && !draining && !strings.Contains(start, "GsAdmits")
				if strings.Trim(rank, "0123456789.() ") != "" && rank != "undefined" {
					i.Rank = rank
				}
			}
			key := [2]string{i.Role, i.Host}
			i.Overridden, i.Rank = i.Overridden || found[key].Overridden, cmp.Or(i.Rank, found[key].Rank)
			found[key] = i
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b Installation) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Host, b.Host))
	}), nil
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
}

// Negotiation asks the running negotiator.
func (t *Tools) Negotiation(ctx context.Context) (Negotiation, error) {
	var faults []error
	setting := func(name string) string {
		value, err := t.setting(ctx, name, "-negotiator")
		faults = append(faults, err)
		return value
	}

	n := Negotiation{ConsidersPreemption: isTrue(setting("NEGOTIATOR_CONSIDER_PREEMPTION"))}
	if err := errors.Join(faults...); err != nil {
		return n, err
	}
	if rule := setting("PREEMPTION_REQUIREMENTS"); n.ConsidersPreemption && !strings.EqualFold(rule, "false") {
		n.Preemption = rule
	}
	surplus, regroup := setting("GROUP_ACCEPT_SURPLUS"), setting("GROUP_AUTOREGROUP")
	for _, name := range strings.Fields(strings.ReplaceAll(setting("GROUP_NAMES"), ",", " ")) {
		n.Groups = append(n.Groups, QuotaGroup{
			Name:   name,
			Capped: !isTrue(cmp.Or(setting("GROUP_ACCEPT_SURPLUS_"+name), surplus)) && !isTrue(cmp.Or(setting("GROUP_AUTOREGROUP_"+name), regroup)),
		})
	}
	return n, errors.Join(faults...)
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

// Submitter is a user, with an accounting group that it has submitted under, or none.
type Submitter struct{ User, AccountingGroup string }

// recentJobs is how far back Submitters looks in a schedd's history.
const recentJobs = "10000"

// Submitters lists who has jobs in a schedd's queue or its recent history.
// An error may come with a part of the answer.
func (t *Tools) Submitters(ctx context.Context, schedd Schedd) ([]Submitter, error) {
	seen := map[Submitter]bool{}
	cols := columns("Owner", "AcctGroup", "AccountingGroup")
	visit := func(r *row) {
		s := Submitter{User: r.name(), AccountingGroup: r.name()}
		if account := r.name(); s.AccountingGroup == "" {
			s.AccountingGroup = account[:max(0, strings.LastIndexByte(account, '.'))]
		}
		seen[s] = true
	}
	history := call{tool: "condor_history", args: append(schedd.args(), "-limit", recentJobs)}
	err := errors.Join(t.query(ctx, queue(schedd), cols, visit), t.query(ctx, history, cols, visit))
	return slices.Collect(maps.Keys(seen)), err
}
