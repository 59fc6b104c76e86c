package awards

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"groupshare/controller/allocation"
	"groupshare/controller/merit"
	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/store"
)

// Routes adds the routes of awards and weights.
func (s *Service) Routes(mux *api.Mux) {
	api.Handle(mux, api.ListAwards, s.listAwards)
	api.Handle(mux, api.RecordAwards, s.recordAwards)
	api.Handle(mux, api.WithdrawAward, s.withdraw)
	api.Handle(mux, api.ListWeights, s.listWeights)
}

func (s *Service) listAwards(ctx context.Context, _ api.Caller, in api.AwardQuery) (_ []api.AwardProgress, err error) {
	if in.Group != "" {
		if in.Group, err = s.Config().FindGroup(in.Group); err != nil {
			return nil, api.NotFoundf("%v", err)
		}
	}
	wanted := func(a merit.Award) bool { return in.Group == "" || a.Group == in.Group }
	if in.Ended {
		return s.progress(wanted)
	}
	if err := s.Cycles.Await(ctx); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(api.List(s.last().Awards, show), func(p api.AwardProgress) bool { return !wanted(merit.Award(p.Award)) }), nil
}

func (s *Service) listWeights(ctx context.Context, _ api.Caller, _ api.None) (weights []api.GroupWeight, err error) {
	if err := s.Cycles.Await(ctx); err != nil {
		return nil, err
	}
	standing := s.last()
	for _, group := range slices.Sorted(maps.Keys(standing.Weights)) {
		g := standing.Groups[group]
		weights = append(weights, api.GroupWeight{
			Group: group, Total: g.Total, Floor: g.Floor, Award: g.Award, Lending: g.Lending, SharePercent: g.SharePercent, NetLentHours: g.NetLentHours,
		})
	}
	return weights, nil
}

func (s *Service) recordAwards(ctx context.Context, caller api.Caller, in api.NewAwards) ([]api.AwardProgress, error) {
	awards, err := s.check(in)
	if err != nil {
		return nil, err
	}
	err = s.Cycles.Decide(ctx, func(tx *store.Tx) error {
		for _, a := range awards {
			if err := s.record(tx, a, caller, in.Why); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.progress(func(a merit.Award) bool { return a.From.Equal(awards[0].From) && a.Until.Equal(awards[0].Until) })
}

func (s *Service) check(in api.NewAwards) ([]merit.Award, error) {
	from, err := s.day("from", in.From)
	if err != nil {
		return nil, err
	}
	until, err := s.day("until", in.Until)
	switch {
	case err != nil:
		return nil, err
	case !from.Before(until) || until.After(from.AddDate(merit.MaxYears, 0, 0)):
		return nil, api.Invalidf("until must be after from, by at most %d years", merit.MaxYears)
	case len(in.Awards) == 0 || len(in.Awards) > allocation.MaxAsks:
		return nil, api.Invalidf("give from 1 to %d awards", allocation.MaxAsks)
	}
	var awards []merit.Award
	var unknown []string
	for _, each := range in.Awards {
		group, err := s.Config().FindGroup(each.Group)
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

// day reads a day. Awards cover whole days, since those are what the ledger keeps for ever.
func (s *Service) day(field, text string) (time.Time, error) {
	zone := s.Config().Location()
	t, err := when.ParseTime(text, s.Now(), zone)
	if err != nil {
		return t, api.Invalidf("%s: %v", field, err)
	}
	return when.Midnight(t, 0, zone).UTC(), nil
}

func (s *Service) withdraw(ctx context.Context, caller api.Caller, in api.AwardWithdrawal) (old api.Award, err error) {
	group, err := s.Config().FindGroup(in.Group)
	if err != nil {
		return old, api.NotFoundf("%v", err)
	}
	on, err := s.day("on", cmp.Or(in.On, "today"))
	if err != nil {
		return old, err
	}
	err = s.Cycles.Decide(ctx, func(tx *store.Tx) error {
		awards, err := list(tx, merit.Award{Group: group, From: on, Until: on.Add(time.Second)}.Overlaps)
		if err != nil {
			return err
		} else if len(awards) == 0 {
			return api.NotFoundf("%s has no award on %s", group, on.In(s.Config().Location()).Format(time.DateOnly))
		}
		old = api.Award(awards[0])
		return s.record(tx, merit.Award{Group: group, From: old.From, Until: old.Until}, caller, in.Why)
	})
	return old, err
}
