package agents

import (
	"context"
	"sync"
	"time"

	"groupshare/internal/api"
)

// feed holds the latest value for each key, and wakes only those who wait for that key.
type feed[T any] struct {
	equal func(a, b T) bool

	mu      sync.Mutex
	entries map[string]*entry[T]
	// added closes when a key is first posted. Keys that nobody posts thus take no room.
	added chan struct{}
}

// entry is never altered: a new value replaces it.
type entry[T any] struct {
	value    T
	tag      string
	replaced chan struct{}
}

func newFeed[T any](equal func(a, b T) bool) *feed[T] {
	return &feed[T]{equal: equal, entries: map[string]*entry[T]{}, added: make(chan struct{})}
}

func (f *feed[T]) post(key string, value T) {
	f.mu.Lock()
	defer f.mu.Unlock()
	old := f.entries[key]
	if old != nil && f.equal(old.value, value) {
		return
	}
	f.entries[key] = &entry[T]{value, api.TagOf(value), make(chan struct{})}
	if old != nil {
		close(old.replaced)
		return
	}
	close(f.added)
	f.added = make(chan struct{})
}

// look returns the key's value if its tag differs from have. Otherwise changed closes when that may be so.
func (f *feed[T]) look(key, have string) (news api.News[T], changed <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch current := f.entries[key]; {
	case current == nil:
		return api.News[T]{Tag: have}, f.added
	case current.tag == have:
		return api.News[T]{Tag: have}, current.replaced
	default:
		return api.News[T]{Tag: current.tag, Value: &current.value}, nil
	}
}

// await answers a long poll: at once with news, or else after a change or a wait.
func (f *feed[T]) await(ctx context.Context, key, have string, wait time.Duration) api.News[T] {
	news, changed := f.look(key, have)
	if changed == nil {
		return news
	}
	select {
	case <-changed:
	case <-time.After(wait):
	case <-ctx.Done():
	}
	news, _ = f.look(key, have)
	return news
}
