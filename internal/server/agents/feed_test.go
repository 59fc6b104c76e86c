package agents

import (
	"strings"
	"testing"
	"time"

	"groupshare/internal/api"
)

func TestAWaitingAgentWakesForItsOwnNodeOnly(t *testing.T) {
	b := newFeed(strings.EqualFold)
	await := func(key, have string, wait time.Duration) api.News[string] {
		return b.await(t.Context(), key, have, wait)
	}
	b.post("a", "one")
	first := await("a", "", time.Hour)
	b.post("a", "one")
	b.post("b", "other")
	if news := await("a", first.Tag, time.Millisecond); news.Value != nil {
		t.Errorf("news without a change: %q", *news.Value)
	}
	answers := make(chan api.News[string])
	for key, have := range map[string]string{"a": first.Tag, "new": ""} {
		go func() { answers <- await(key, have, time.Hour) }()
		b.post(key, "two")
		if got := *(<-answers).Value; got != "two" {
			t.Errorf("%s: got %q", key, got)
		}
	}
}
