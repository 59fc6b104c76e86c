package ledger

import (
	"testing"

	"pgregory.net/rapid"
)

func TestAPercentileIsRightToWithinAnEighth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		wait := rapid.Int64Range(0, 1<<32).Draw(t, "wait")
		var h Histogram
		h.add(step(0), 94)
		h.add(step(wait), 1)
		h.add(step(1<<33), 5)
		if got := h.Percentile(95); 8*max(got-wait, wait-got) > wait {
			t.Fatalf("got %d", got)
		}
	})
}

// FuzzStoredValues gives the decoders values as a later version might write them.
func FuzzStoredValues(f *testing.F) {
	f.Add(int64(0), int64(60), int64(1)<<40)
	f.Fuzz(func(t *testing.T, a, b, c int64) {
		key := words(1, 2, 3, 4, 5)
		value := pack(a, b, c, a, b, c, a, b, c)
		var e, again Entry
		if book := new(Book); book.decodeEntry(key, value, &e) {
			if key, value := e.encode(); !book.decodeEntry(key, value, &again) || again != e {
				t.Errorf("%+v came back as %+v", e, again)
			}
		}
		new(Totals).addStored(value)
	})
}
