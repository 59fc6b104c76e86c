package awards

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"groupshare/controller/merit"
	"groupshare/internal/api"
	"groupshare/internal/store"
)

var stored = store.Table[merit.Award]("awards")

// list returns the wanted awards, by group and then by time.
func list(tx *store.Tx, wanted func(merit.Award) bool) ([]merit.Award, error) {
	all, err := stored.Values(tx)
	slices.SortFunc(all, func(a, b merit.Award) int { return cmp.Or(cmp.Compare(a.Group, b.Group), a.From.Compare(b.From)) })
	return slices.DeleteFunc(all, func(a merit.Award) bool { return !wanted(a) }), err
}

func key(a merit.Award) string { return a.Group + "/" + a.From.UTC().Format(time.RFC3339) }

// record stores an award in place of its group's for the same period. An award of nothing only removes the old one.
func (s *Service) record(tx *store.Tx, a merit.Award, by api.Caller, why string) error {
	s.measuredBy = nil
	zone := s.Config().Location()
	var old merit.Award
	err := stored.Each(tx, a.Group+"/", func(_ string, other merit.Award) error {
		if other.From.Equal(a.From) && other.Until.Equal(a.Until) {
			old = other
		} else if a.Overlaps(other) && a.CoreYears > 0 {
			return api.Conflictf("%s already has %s: withdraw that first, or give the same period to replace it", a.Group, summarize(api.Award(other), zone))
		}
		return nil
	})
	if err != nil || old.CoreYears == a.CoreYears {
		return err
	}
	act := store.Event{Time: s.Now(), Who: by.Name, Action: "award", Group: a.Group, Detail: summarize(api.Award(a), zone), Why: why}
	if a.CoreYears == 0 {
		act.Action, act.Detail = "award-withdraw", summarize(api.Award(old), zone)
	} else if old.CoreYears > 0 {
		act.Detail += fmt.Sprintf(", in place of %v", old.CoreYears)
	}
	if err := tx.Audit(act); err != nil {
		return err
	}
	if a.CoreYears == 0 {
		return stored.Delete(tx, key(a))
	}
	return stored.Put(tx, key(a), a)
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
		if err := stored.Delete(tx, old); err != nil {
			return err
		}
		if err := stored.Put(tx, key(a), a); err != nil {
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
