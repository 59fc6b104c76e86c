package lending

import (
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

// Ratio returns the ratio in force for a group of the config.
func (b Book) Ratio(group string) (int, error) {
	t, err := b.load(group)
	return t.Agreement.Ratio, err
}

// RatioDecisions returns, for each group that has one, the last decision on its ratio by a person. To refuse a
// proposal or to approve a band in advance is one too.
func (b Book) RatioDecisions() (map[string]store.Event, error) {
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

// SetConfiguredRatio follows an edit of the config, for a group whose ratio nobody has decided.
func (b Book) SetConfiguredRatio(group string, ratio int) error {
	_, err := b.SetRatio(api.Caller{Name: store.ConfigFile}, api.RatioRequest{Group: group, Ratio: &ratio, Why: "the config was edited"})
	return err
}
