package ledger

import "groupshare/internal/pool"

// Rescore looks at no more than limit of a period's runs, from the one after a key, and gives each part the score
// that score returns for it. It counts the runs that changed and those left with no score, and returns the key to go
// on from, which is nil at the end. A run whose days are all sealed stays as it is.
func (b *Book) Rescore(p Period, after []byte, limit int, score func(Part) pool.Score) (changed, unscored int, next []byte) {
	var runs []Entry
	for e := range b.Entries(p.From, p.Until, after) {
		if runs = append(runs, *e); len(runs) == limit {
			break
		}
	}
	for i := range runs {
		old, e, lacks := &runs[i], runs[i], false
		if open, _ := b.countDays(old); open > 0 {
			e.changeParts(func(part Part) Part {
				part.Score = score(part)
				lacks = lacks || part.Score == 0
				return part
			})
		}
		if unscored += int(bit(lacks)); e != *old {
			b.amend(old, &e)
			changed++
		}
		if b.Full() || i == limit-1 {
			return changed, unscored, old.Key()
		}
	}
	return changed, unscored, nil
}

// SealedDays counts the sealed days of a period.
func (b *Book) SealedDays(p Period) (sealed int) {
	for day := range b.storedDays(b.dayAt(p.From).Date, b.dayAt(p.Until-1).Date) {
		sealed += int(bit(day.Sealed))
	}
	return sealed
}
