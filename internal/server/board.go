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
	// added closes when a key is first posted. Keys that nobody posts thus take no room.
	added chan struct{}
}

// entry is never altered: a new value replaces it.
type entry[T any] struct {
	value    T
	tag      string
	replaced chan struct{}
}

func newBoard[T any]() *board[T] {
	return &board[T]{entries: map[string]*entry[T]{}, added: make(chan struct{})}
}

func (b *board[T]) post(key string, value T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	old := b.entries[key]
	if old != nil && reflect.DeepEqual(&old.value, &value) {
		return
	}
	b.entries[key] = &entry[T]{value: value, tag: tagOf(value), replaced: make(chan struct{})}
	if old != nil {
		close(old.replaced)
		return
	}
	close(b.added)
	b.added = make(chan struct{})
}

// tagOf depends on the value alone, so that a restart of the server is no news to an agent.
func tagOf(value any) string {
	data, _ := json.Marshal(value) // boards hold plain data, which always marshals
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}

// await returns the key's value once its tag differs from have, or no news after wait.
func (b *board[T]) await(ctx context.Context, key, have string, wait time.Duration) api.News[T] {
	timeout := time.NewTimer(wait)
	defer timeout.Stop()
	for {
		b.mu.Lock()
		current, change := b.entries[key], b.added
		b.mu.Unlock()
		if current != nil {
			if current.tag != have {
				return api.News[T]{Tag: current.tag, Value: &current.value}
			}
			change = current.replaced
		}
		select {
		case <-change:
		case <-timeout.C:
			return api.News[T]{Tag: have}
		case <-ctx.Done():
			return api.News[T]{Tag: have}
		}
	}
}
