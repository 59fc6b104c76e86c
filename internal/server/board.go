package server

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"reflect"
	"sync"
	"time"

	"groupshare/internal/api"
)

// board holds the latest value for each key, and wakes only those who wait for that key.
type board[T any] struct {
	mu      sync.Mutex
	entries map[string]*entry[T]
	// added happens when a key is first posted. Keys that nobody posts thus take no room.
	added event
}

// entry is never altered: a new value replaces it.
type entry[T any] struct {
	value    T
	tag      string
	replaced event
}

func newBoard[T any]() *board[T] {
	return &board[T]{entries: map[string]*entry[T]{}, added: newEvent()}
}

func (b *board[T]) post(key string, value T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	old := b.entries[key]
	if old != nil && reflect.DeepEqual(&old.value, &value) {
		return
	}
	b.entries[key] = &entry[T]{value: value, tag: tagOf(value), replaced: newEvent()}
	if old != nil {
		old.replaced.happen()
		return
	}
	b.added.happen()
	b.added = newEvent()
}

// tagOf depends on the value alone, so that a restart of the server is no news to an agent.
func tagOf(value any) string {
	data, _ := json.Marshal(value) // boards hold plain data, which always marshals
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}

// look returns the key's value if its tag differs from have. Otherwise changed ends when that may be so.
func (b *board[T]) look(key, have string) (news api.News[T], changed context.Context) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch current := b.entries[key]; {
	case current == nil:
		return api.News[T]{Tag: have}, b.added
	case current.tag == have:
		return api.News[T]{Tag: have}, current.replaced
	default:
		return api.News[T]{Tag: current.tag, Value: &current.value}, nil
	}
}

// await answers a long poll: at once with news, or else after a change or a wait. It calls done when it has answered.
func (b *board[T]) await(ctx context.Context, key, have string, wait time.Duration, done func()) (api.News[T], error) {
	answer := func() api.News[T] {
		defer done()
		news, _ := b.look(key, have)
		return news
	}
	_, changed := b.look(key, have)
	if changed == nil {
		return answer(), nil
	}
	select {
	case <-changed.Done():
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return answer(), nil
}

// event is a context that ends when something has happened.
type event struct {
	context.Context
	happen context.CancelFunc
}

func newEvent() (e event) {
	e.Context, e.happen = context.WithCancel(context.Background())
	return e
}
