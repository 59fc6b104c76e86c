package auth

import (
	"context"
	"maps"
	"time"

	"github.com/hashicorp/go-hclog"

	"groupshare/internal/store"
)

// saveUseEvery bounds what a crash forgets of when tokens were used. No request waits for the disk on that account.
const saveUseEvery = 10 * time.Minute

// storedUse holds when each token was last used, by its key.
var storedUse = store.Table[map[string]time.Time]("token-use").At("last")

func (t *Tokens) noteUse(key string, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.used == nil {
		t.used = map[string]time.Time{}
	}
	t.used[key] = now.UTC().Truncate(time.Second)
}

// withUse returns every token by its key, and when those that have been used last were.
func (t *Tokens) withUse(tx *store.Tx) (all map[string]token, used map[string]time.Time, err error) {
	if all, err = storedTokens.All(tx); err != nil {
		return nil, nil, err
	}
	maps.Copy(all, *t.provisioned.Load())
	stored, err := storedUse.Get(tx)
	if err != nil {
		return nil, nil, err
	}
	used = map[string]time.Time{}
	maps.Copy(used, stored)
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.used, func(key string, _ time.Time) bool { return all[key].Name == "" })
	maps.Copy(used, t.used)
	maps.DeleteFunc(used, func(key string, _ time.Time) bool { return all[key].Name == "" })
	return all, used, nil
}

// SaveUse stores when the tokens were last used, now and then and once more when ctx ends.
func (t *Tokens) SaveUse(ctx context.Context, log hclog.Logger) {
	for stopping := false; !stopping; {
		select {
		case <-ctx.Done():
			stopping = true
		case <-time.After(saveUseEvery):
		}
		err := t.Store.Update(func(tx *store.Tx) error {
			_, used, err := t.withUse(tx)
			if err != nil || len(used) == 0 {
				return err
			}
			return storedUse.Put(tx, used)
		})
		if err != nil {
			log.Warn("cannot store when tokens were last used", "error", err)
		}
	}
}
