package htcondor

import (
	"context"
	"maps"
	"slices"
	"strings"

	"groupshare/internal/pool"
)

const (
	// A broken slot shows the reason in place of its Requirements.
	brokenSlot = "isString(Requirements)"
	// mayRefuse is also true where START, our clause aside, is false only for want of a job to look at,
	// as is TARGET.AcctGroup =?= "bes".
	mayRefuse = "(" + brokenSlot + " || evalInEachContext(Start, {[GsAdmits = true]})[0] =?= false)"

	// These keep the command line short.
	mostNamed      = 500
	mostStartParts = 200
)

// findRefusals marks the nodes on each of whose slots some part of START is false, whatever the job.
// It asks the collector only if the head slots gave cause.
func (t *Tools) findRefusals(ctx context.Context, heads nodeSet) error {
	var names []string
	starts := map[string][]string{}
	for name, n := range heads {
		if n.Trouble == "" && !n.willing {
			names = append(names, Quote(name))
			if starts[n.start] == nil {
				starts[n.start] = conjuncts(n.start)
			}
		}
	}
	if len(names) == 0 {
		return nil
	}
	constraint := realSlot + " && DynamicSlot =!= true"
	if len(names) <= mostNamed {
		constraint += " && " + member("Machine", names)
	}
	parts := slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(starts))...))))
	parts = parts[:min(len(parts), mostStartParts)]
	cols := append(columns("Machine", brokenSlot), column{expr: "Start", raw: true})
	for _, part := range parts {
		cols = append(cols, column{expr: "[GsPart = " + part + `; GsShut = GsPart =?= false && unresolved(GsPart) == ""].GsShut`})
	}

	refuses := map[string]bool{}
	err := t.query(ctx, status("-constraint", constraint), cols, func(r *row) {
		name, shut, own := strings.ToLower(r.name()), r.flag(), starts[r.literal()]
		for _, part := range parts {
			shut = r.flag() && slices.Contains(own, part) || shut
		}
		others, seen := refuses[name]
		refuses[name] = shut && (others || !seen)
	})
	for name, n := range heads {
		if n.Trouble == "" && !n.willing && refuses[name] {
			n.Trouble = pool.RefusesWork
		}
	}
	return err
}
