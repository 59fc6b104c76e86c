package pool

import (
	"strings"
	"testing"
	"time"
)

// Judge is held against HTCondor itself, in test/policy.

func FuzzExtensions(f *testing.F) {
	f.Add("", "ap1#1.0#5", uint32(60))
	f.Add("ap1#1.0#55=9,x,=,y=z", "ap1#1.0#5", uint32(7200))
	f.Fuzz(func(t *testing.T, list, id string, seconds uint32) {
		const own = -time.Second / 2 // no list can say this
		before, limit := Extensions(list), time.Duration(seconds)*time.Second
		if before.Limit(id, own) != own || strings.ContainsAny(id, ",=") {
			return
		}
		after := before.With(id, limit)
		if got := after.Limit(id, own); got != limit {
			t.Errorf("%q gives %q %v, want %v", after, id, got, limit)
		}
		if other := id + "0"; after.Limit(other, own) != before.Limit(other, own) {
			t.Errorf("%q changed the limit of %q", after, other)
		}
	})
}
