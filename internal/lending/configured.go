package lending

import (
	"slices"

	"groupshare/internal/api"
	"groupshare/internal/store"
)

// Ratio returns the ratio in force for a group of the config.
func (b Book) Ratio(group string) (int, error) {
	t, err := b.load(group)
	return t.Agreement.Ratio, err
}

// RatioDecisions returns, for each group that has one, the last decision on its ratio by a person. To refuse a
// proposal or to approve a band in advance is one too.
func (b Book) RatioDecisions() (map[string]store.Event, error) {
	last := map[string]store.Event{}
	return last, b.Tx.Events(0, func(e store.Event) bool {
		if e.Who != store.Controller && e.Who != store.ConfigFile && slices.Contains([]string{"ratio", "approve", "reject", "auto"}, e.Action) {
			if group := b.Config.Canonical(e.Group); last[group].ID == 0 {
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
