// Package awards keeps the awards in the store.
package awards

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"groupshare/controller/merit"
	"groupshare/internal/api"
	"groupshare/internal/store"
)

var stored = store.Table[merit.Award]("awards")

// ErrOverlap marks an award for part of the period of another that its group has.
var ErrOverlap = errors.New("withdraw that first, or give the same period to replace it")

// Awards returns every award, by group and then by time.
func Awards(tx *store.Tx) ([]merit.Award, error) {
	all, err := stored.All(tx)
	return slices.SortedFunc(maps.Values(all), func(a, b merit.Award) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), a.From.Compare(b.From))
	}), err
}

func key(a merit.Award) string { return a.Group + "/" + a.From.UTC().Format(time.RFC3339) }

// Record stores an award in place of its group's for the same period, and audits the change as part of act.
// An award of nothing only removes the old one.
func Record(tx *store.Tx, a merit.Award, zone *time.Location, act store.Event) error {
	var old merit.Award
	err := stored.Each(tx, a.Group+"/", func(_ string, other merit.Award) error {
		if other.From.Equal(a.From) && other.Until.Equal(a.Until) {
			old = other
		} else if a.Overlaps(other) && a.CoreYears > 0 {
			return fmt.Errorf("%s already has %s: %w", a.Group, summarize(api.Award(other), zone), ErrOverlap)
		}
		return nil
	})
	if err != nil || old.CoreYears == a.CoreYears {
		return err
	}
	act.Group, act.Action, act.Detail = a.Group, "award", summarize(api.Award(a), zone)
	if a.CoreYears == 0 {
		act.Action, act.Detail = "award-withdraw", summarize(api.Award(old), zone)
		return cmp.Or(stored.Delete(tx, key(a)), tx.Audit(act))
	}
	if old.CoreYears > 0 {
		act.Detail += fmt.Sprintf(", in place of %v", old.CoreYears)
	}
	return cmp.Or(stored.Put(tx, key(a), a), tx.Audit(act))
}

// Rename moves a group's awards to its new name. Where that has one from the same day, the two are added.
func Rename(tx *store.Tx, from, to string) error {
	all, err := stored.All(tx)
	if err != nil {
		return err
	}
	for old, a := range all {
		if a.Group != from {
			continue
		}
		a.Group = to
		a.CoreYears += all[key(a)].CoreYears
		if err := cmp.Or(stored.Delete(tx, old), stored.Put(tx, key(a), a)); err != nil {
			return err
		}
	}
	return nil
}

func summarize(a api.Award, zone *time.Location) string {
	return fmt.Sprintf("%v core-years from %s until %s", a.CoreYears, a.From.In(zone).Format(time.DateOnly), a.Until.In(zone).Format(time.DateOnly))
}

// Describe says in a sentence how an award stands.
func Describe(p api.AwardProgress, zone *time.Location) string {
	text := fmt.Sprintf("%s has an award of %s, and has used %.1f%% of it", p.Group, summarize(p.Award, zone), p.UsedPercent)
	day := p.RunsOut.In(zone).Format(time.DateOnly)
	switch {
	case p.State == merit.UsedUp:
		return text + "; it ran out on " + day + "."
	case p.State != merit.Active:
		return text + "."
	case p.RunsOut.IsZero():
		return text + "; at the present rate it lasts."
	}
	return text + "; at the present rate it runs out on " + day + "."
}

// Show returns an award's progress as the API gives it.
func Show(p merit.Progress) api.AwardProgress {
	return api.AwardProgress{Award: api.Award(p.Award), State: p.State, Used: p.Used, UsedPercent: p.UsedPercent, Rate: p.Rate, RunsOut: p.RunsOut}
}
