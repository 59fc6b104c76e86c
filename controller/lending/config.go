package lending

import (
	"fmt"
	"slices"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/store"
)

// keptRatios holds who last set a group's ratio to what it was. That changes nothing, so the audit log does not
// have it, but it is a decision.
var keptRatios = store.Table[keptRatio]("ratios-kept")

type keptRatio struct {
	Who  string    `json:"who"`
	Time time.Time `json:"time"`
}

// ConfigRatios lets the terms follow the ratios of a new config.
type ConfigRatios struct {
	Book
	// decisions is read from the audit log when it is first needed.
	decisions map[string]store.Event
}

// Follow puts the config's ratio for a group in force, unless somebody has decided one. If it is not known to be
// an edit, it changes nothing. It returns what to tell the admin of a ratio that has no effect.
func (r *ConfigRatios) Follow(group string, edited bool) (ignored string, err error) {
	ratio := r.Config.Groups[group].Ratio
	t, err := r.load(group)
	if err != nil || t.Agreement.Ratio == ratio {
		return "", err
	}
	if r.decisions == nil {
		if r.decisions, err = r.ratioDecisions(); err != nil {
			return "", err
		}
	}
	why := "which an earlier config set"
	switch decision, decided := r.decisions[group]; {
	case edited && !decided:
		_, err := r.SetRatio(api.Caller{Name: store.ConfigFile}, api.RatioRequest{Group: group, Ratio: &ratio, Why: "the config was edited"})
		return "", err
	case decided && !edited:
		return "", nil
	case decided:
		why = fmt.Sprintf("since %s decided on %s", decision.Who, decision.Time.In(r.Config.Location()).Format(time.DateOnly))
	}
	return fmt.Sprintf("it stays at %d%%, %s. `groupshare ratio %s %d` would change it", t.Agreement.Ratio, why, group, ratio), nil
}

// ratioDecisions returns, for each group that has one, the last decision on its ratio by a person. To refuse a
// proposal or to approve a band in advance is one too.
func (b Book) ratioDecisions() (map[string]store.Event, error) {
	last := map[string]store.Event{}
	err := keptRatios.Each(b.Tx, "", func(group string, kept keptRatio) error {
		last[b.Config.Canonical(group)] = store.Event{Who: kept.Who, Time: kept.Time}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return last, b.Tx.Events(0, func(e store.Event) bool {
		if e.Who != store.Controller && e.Who != store.ConfigFile && slices.Contains([]string{"ratio", "approve", "reject", "auto"}, e.Action) {
			if group := b.Config.Canonical(e.Group); e.Time.After(last[group].Time) {
				last[group] = e
			}
		}
		return true
	})
}

// Rename gives a group's terms, proposals and returns to its present name. If that has terms already, they stay.
// It is safe to repeat.
func (b Book) Rename(former, present string) error {
	t, found, err := groupTerms.Get(b.Tx, former)
	if !found {
		return err
	}
	if err := regroup(b.Tx, proposals, former, present, func(p *proposal) *string { return &p.Group }); err != nil {
		return err
	}
	if err := regroup(b.Tx, returns, former, present, func(r *plannedReturn) *string { return &r.Group }); err != nil {
		return err
	}
	if err := groupTerms.Delete(b.Tx, former); err != nil {
		return err
	}
	switch _, joined, err := groupTerms.Get(b.Tx, present); {
	case err != nil:
		return err
	case joined:
		return b.withdraw(&t, former+" has joined "+present)
	}
	return groupTerms.Put(b.Tx, present, t)
}

// regroup changes the group of a table's records.
func regroup[V any](tx *store.Tx, table store.Table[V], former, present string, groupOf func(*V) *string) error {
	all, err := table.All(tx)
	if err != nil {
		return err
	}
	for key, record := range all {
		if group := groupOf(&record); *group == former {
			*group = present
			if err := table.Put(tx, key, record); err != nil {
				return err
			}
		}
	}
	return nil
}
