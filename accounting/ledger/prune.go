package ledger

import "slices"

// Seal makes final the days that ended by one time and have not changed since another. It returns their number.
func (b *Book) Seal(endedBy, unchangedSince int64) (sealed int) {
	for stored := range b.storedDays(0, b.dayAt(max(endedBy, 0)).Date) {
		if !stored.Sealed && stored.End <= endedBy && stored.changed <= unchangedSince {
			day := b.day(stored.Date)
			day.Sealed, day.keptEnded, day.dirty = true, true, true
			b.forgetStarts(day)
			sealed++
		}
	}
	return sealed
}

// Sweep looks at no more than limit runs, from the one after a key, and deletes those whose days are all sealed.
// It returns the key to go on from, which is nil at the end.
func (b *Book) Sweep(after []byte, limit int) (deleted int, next []byte) {
	var last uint32
	some := false
	for day := range b.storedDays(0, lastDate) {
		if day.Sealed {
			last, some = max(last, day.lastQueued), true
		}
	}
	var doomed []Entry
	var e Entry
	for key, value := range b.runs.From(append(slices.Clone(after), 0)) {
		if !some || !b.decodeEntry(key, value, &e) || e.Queued > last {
			break
		}
		if open, _ := b.countDays(&e); open == 0 {
			doomed = append(doomed, e)
		}
		if limit--; limit == 0 || b.Full() {
			next = e.Key()
			break
		}
	}
	b.keepEnded(doomed)
	for i := range doomed {
		b.delete(&doomed[i])
	}
	return len(doomed), next
}

const lastDate Date = 1<<24 - 1
