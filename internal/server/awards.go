package server

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"groupshare/controller/allocation"
	register "groupshare/controller/awards"
	"groupshare/controller/merit"
	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/store"
)

func (p *meritPart) listAwards(ctx context.Context, _ api.Caller, in api.AwardQuery) (progress []api.AwardProgress, err error) {
	if in.Group != "" {
		if in.Group, err = p.group(in.Group); err != nil {
			return nil, err
		}
	}
	wanted := func(a merit.Award) bool { return in.Group == "" || a.Group == in.Group }
	if in.Ended {
		return p.awardsNow(wanted)
	}
	if _, err := p.latest(ctx); err != nil {
		return nil, err
	}
	progress = append([]api.AwardProgress{}, api.List(p.measured.Load().awards, register.Show)...)
	return slices.DeleteFunc(progress, func(p api.AwardProgress) bool { return !wanted(merit.Award(p.Award)) }), nil
}

// awardsNow measures the wanted awards afresh.
func (p *meritPart) awardsNow(wanted func(merit.Award) bool) (progress []api.AwardProgress, err error) {
	now := p.now()
	err = p.store.View(func(tx *store.Tx) error {
		awards, err := register.Awards(tx)
		if err != nil {
			return err
		}
		awards = slices.DeleteFunc(awards, func(a merit.Award) bool { return !wanted(a) })
		days, err := p.loanDays(tx, now, awards, now)
		progress = api.List(progressOf(awards, days, now), register.Show)
		return err
	})
	return progress, err
}

// awardLines describes, for a statement, a group's awards that have not ended.
func (p *meritPart) awardLines(group string) ([]string, error) {
	progress, err := p.awardsNow(func(a merit.Award) bool { return a.Group == group && p.now().Before(a.Until) })
	lines := make([]string, len(progress))
	for i, each := range progress {
		lines[i] = register.Describe(each, p.config().Location())
	}
	return lines, err
}

func (p *meritPart) recordAwards(ctx context.Context, caller api.Caller, in api.NewAwards) ([]api.AwardProgress, error) {
	awards, err := p.checkAwards(in)
	if err != nil {
		return nil, err
	}
	err = p.changeAwards(ctx, func(tx *store.Tx) error {
		for _, a := range awards {
			if err := register.Record(tx, a, p.config().Location(), store.Event{Time: p.now(), Who: caller.Name, Why: in.Why}); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return p.awardsNow(func(a merit.Award) bool { return a.From.Equal(awards[0].From) && a.Until.Equal(awards[0].Until) })
}

func (p *meritPart) checkAwards(in api.NewAwards) ([]merit.Award, error) {
	from, fromErr := p.awardDay("from", in.From)
	until, untilErr := p.awardDay("until", in.Until)
	switch {
	case fromErr != nil || untilErr != nil:
		return nil, cmp.Or(fromErr, untilErr)
	case !from.Before(until) || until.After(from.AddDate(merit.MaxYears, 0, 0)):
		return nil, api.Invalidf("until must be after from, by at most %d years", merit.MaxYears)
	case len(in.Awards) == 0 || len(in.Awards) > allocation.MaxAsks:
		return nil, api.Invalidf("give from 1 to %d awards", allocation.MaxAsks)
	}
	var awards []merit.Award
	var unknown []string
	for _, each := range in.Awards {
		group, err := p.group(each.Group)
		switch {
		case !(each.CoreYears >= 0 && each.CoreYears <= allocation.MaxAmount):
			return nil, api.Invalidf("the award of %q must be from 0 to a billion core-years", each.Group)
		case err != nil && each.CoreYears > 0:
			unknown = append(unknown, each.Group)
		case err != nil: // a refused applicant need not be a group
		case slices.ContainsFunc(awards, func(a merit.Award) bool { return a.Group == group }):
			return nil, api.Invalidf("%s has two awards, under this name or a former one", group)
		default:
			awards = append(awards, merit.Award{Group: group, From: from, Until: until, CoreYears: each.CoreYears})
		}
	}
	if len(unknown) > 0 || len(awards) == 0 {
		return nil, api.Invalidf("nothing was recorded, since the config lacks these groups: %s", cmp.Or(strings.Join(unknown, ", "), "all"))
	}
	return awards, nil
}

// awardDay reads a day. Awards cover whole days, since those are what the ledger keeps for ever.
func (p *meritPart) awardDay(field, text string) (time.Time, error) {
	zone := p.config().Location()
	t, err := when.ParseTime(text, p.now(), zone)
	if err != nil {
		return t, api.Invalidf("%s: %v", field, err)
	}
	year, month, day := t.In(zone).Date()
	return when.StartOfDay(year, month, day, zone).UTC(), nil
}

func (p *meritPart) withdrawAward(ctx context.Context, caller api.Caller, in api.AwardWithdrawal) (old api.Award, err error) {
	group, groupErr := p.group(in.Group)
	on, dayErr := p.awardDay("on", cmp.Or(in.On, "today"))
	if err := cmp.Or(groupErr, dayErr); err != nil {
		return old, err
	}
	zone := p.config().Location()
	err = p.changeAwards(ctx, func(tx *store.Tx) error {
		awards, err := register.Awards(tx)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(awards, merit.Award{Group: group, From: on, Until: on.Add(time.Second)}.Overlaps)
		if i < 0 {
			return api.NotFoundf("%s has no award on %s", group, on.In(zone).Format(time.DateOnly))
		}
		old = api.Award(awards[i])
		none := merit.Award{Group: group, From: old.From, Until: old.Until}
		return register.Record(tx, none, zone, store.Event{Time: p.now(), Who: caller.Name, Why: in.Why})
	})
	return old, err
}

// changeAwards stores a change, and waits for the weights that follow from it.
func (p *meritPart) changeAwards(ctx context.Context, change func(*store.Tx) error) error {
	err := p.store.Update(func(tx *store.Tx) error {
		p.outdated.Store(true)
		return change(tx)
	})
	if errors.Is(err, register.ErrOverlap) {
		return api.Conflictf("%v", err)
	}
	if err == nil {
		p.replan(ctx)
	}
	return err
}
