package ledger

import (
	"fmt"
	"hash/maphash"
	"maps"
	"slices"

	"groupshare/internal/api"
)

// Verify recomputes every total from the runs. To need little memory it compares digests: each field of each row
// is weighted by a random hash of the row, which makes the digest of a sum the sum of the digests.
func (b *Book) Verify() api.Verification {
	v := verifier{seed: maphash.MakeSeed(), balance: map[rowKey]uint64{}, billed: map[Date]*[viewCount][2]int64{}}
	audit := api.Verification{Faults: []string{}}
	var e Entry
	for key, value := range b.runs.From(nil) {
		if !b.decodeEntry(key, value, &e) {
			break
		}
		audit.Runs++
		for part := range e.ByNode() {
			v.addRun(b, part)
		}
		if e.Source.Estimated() && b.estimates.Get(key) == nil {
			b.damaged("list of estimates, at run", key)
		}
	}
	for view := range viewCount {
		for _, monthly := range []bool{false, true} {
			for key, n := range b.rows(view, monthly, 0, lastDate) {
				v.addRow(b, key, n)
			}
		}
	}
	for day := range b.storedDays(0, lastDate) {
		audit.Days++
		audit.SealedDays += int(bit(day.Sealed))
	}
	b.Begun()
	audit.Faults = append(audit.Faults, v.faults()...)
	return audit
}

type verifier struct {
	seed maphash.Seed
	// balance is, for each view of each day or month, the stored digest less that of its parts.
	balance map[rowKey]uint64
	// billed is each day's whole bill, and the guests' part of it, as each view has them.
	billed  map[Date]*[viewCount][2]int64
	scratch Totals
}

func (v *verifier) fresh() *Totals {
	clear(v.scratch.Waits)
	v.scratch = Totals{Waits: v.scratch.Waits[:0]}
	return &v.scratch
}

func (v *verifier) digest(row Row, t *Totals) (sum uint64) {
	const odd = 0x9e3779b97f4a7c15
	for _, count := range slices.Backward(t.Waits) {
		sum = sum*odd + uint64(count)
	}
	for _, field := range t.sums() {
		sum = sum*odd + uint64(*field)
	}
	return sum * (maphash.Comparable(v.seed, row) | 1)
}

func (v *verifier) addRun(b *Book, e *Entry) {
	for day := range b.daysOf(e.Start, e.End) {
		if day.Sealed {
			continue
		}
		if e.Queued < day.firstQueued || e.Queued > day.lastQueued {
			b.damaged("day", words(uint32(day.Date)))
		}
		for view := range viewCount {
			t := v.fresh()
			t.add(e, view, day.Start, day.End, 1)
			v.balance[rowKey{date: day.Date, view: view}] -= v.digest(e.row(view), t)
		}
	}
}

func (v *verifier) addRow(b *Book, key rowKey, n numbers) {
	t := v.fresh()
	t.addStored(n)
	for _, name := range [...]Name{key.Name, key.Group, key.Class} {
		b.Text(name)
	}
	digest, whole := v.digest(key.Row, t), rowKey{date: key.date, view: key.view, monthly: key.monthly}
	if key.monthly || !b.day(key.date).Sealed {
		v.balance[whole] += digest
	}
	if key.monthly {
		return
	}
	v.balance[whole.ofMonth()] -= digest
	if v.billed[key.date] == nil {
		v.billed[key.date] = new([viewCount][2]int64)
	}
	v.billed[key.date][key.view][0] += t.Billed
	v.billed[key.date][key.view][1] += t.Billed * bit(key.Use == Guest)
}

func (v *verifier) faults() []string {
	faults := map[string]bool{}
	for key, balance := range v.balance {
		if balance != 0 && key.monthly {
			faults[fmt.Sprintf("%.7s: the month's totals differ from those of its days", key.date)] = true
		} else if balance != 0 {
			faults[fmt.Sprintf("%s: the day's totals differ from its runs", key.date)] = true
		}
	}
	for date, views := range v.billed {
		if len(slices.Compact(views[:])) > 1 {
			faults[fmt.Sprintf("%s: what the groups used and borrowed differs from what the nodes gave and lent", date)] = true
		}
	}
	return slices.Sorted(maps.Keys(faults))
}
