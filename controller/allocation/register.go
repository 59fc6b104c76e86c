package allocation

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"groupshare/internal/store"
)

var awards = store.Table[Award]("awards")

// ErrOverlap marks an award for part of the period of another that its group has.
var ErrOverlap = errors.New("withdraw that first, or give the same period to replace it")

// Awards returns every award, by group and then by time.
func Awards(tx *store.Tx) ([]Award, error) {
	all, err := awards.All(tx)
	return slices.SortedFunc(maps.Values(all), func(a, b Award) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), a.From.Compare(b.From))
	}), err
}

func (a Award) key() string { return a.Group + "/" + a.From.UTC().Format(time.RFC3339) }

func (a Award) describe(zone *time.Location) string {
	return fmt.Sprintf("%v core-years from %s until %s", a.CoreYears, a.From.In(zone).Format(time.DateOnly), a.Until.In(zone).Format(time.DateOnly))
}

// Record stores an award in place of its group's for the same period, and audits the change as part of act.
// An award of nothing only removes the old one.
func Record(tx *store.Tx, a Award, zone *time.Location, act store.Event) error {
	var old Award
	err := awards.Each(tx, a.Group+"/", func(_ string, other Award) error {
		if other.From.Equal(a.From) && other.Until.Equal(a.Until) {
			old = other
		} else if a.Overlaps(other) && a.CoreYears > 0 {
			return fmt.Errorf("%s already has %s: %w", a.Group, other.describe(zone), ErrOverlap)
		}
		return nil
	})
	if err != nil || old.CoreYears == a.CoreYears {
		return err
	}
	act.Group, act.Action, act.Detail = a.Group, "award", a.describe(zone)
	if a.CoreYears == 0 {
		act.Action, act.Detail = "award-withdraw", old.describe(zone)
		return cmp.Or(awards.Delete(tx, a.key()), tx.Audit(act))
	}
	if old.CoreYears > 0 {
		act.Detail += fmt.Sprintf(", in place of %v", old.CoreYears)
	}
	return cmp.Or(awards.Put(tx, a.key(), a), tx.Audit(act))
}

// Rename moves a group's awards to its new name. Where that has one from the same day, the two are added.
func Rename(tx *store.Tx, from, to string) error {
	all, err := awards.All(tx)
	if err != nil {
		return err
	}
	for key, a := range all {
		if a.Group != from {
			continue
		}
		a.Group = to
		a.CoreYears += all[a.key()].CoreYears
		if err := cmp.Or(awards.Delete(tx, key), awards.Put(tx, a.key(), a)); err != nil {
			return err
		}
	}
	return nil
}

// Describe says in a sentence how an award stands.
func (p Progress) Describe(zone *time.Location) string {
	text := fmt.Sprintf("%s has an award of %s, and has used %.1f%% of it", p.Group, p.describe(zone), p.UsedPercent)
	day := p.RunsOut.In(zone).Format(time.DateOnly)
	switch {
	case p.State == UsedUp:
		return text + "; it ran out on " + day + "."
	case p.State != Active:
		return text + "."
	case p.RunsOut.IsZero():
		return text + "; at the present rate it lasts."
	}
	return text + "; at the present rate it runs out on " + day + "."
}
