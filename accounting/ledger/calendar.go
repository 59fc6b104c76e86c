package ledger

import (
	"iter"
	"math"
	"time"

	"groupshare/internal/format/when"
)

// Date counts the days of the calendar. The first is a little before 1970, so that every time zone fits.
type Date uint32

const (
	daySeconds = 86400
	dateOfUnix = 7
)

func dateOf(year int, month time.Month, day int) Date {
	return Date(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix()/daySeconds + dateOfUnix)
}

func (d Date) civil() (int, time.Month, int) {
	return time.Unix((int64(d)-dateOfUnix)*daySeconds, 0).UTC().Date()
}

// Midnight returns the start of the date in a zone.
func (d Date) Midnight(zone *time.Location) time.Time {
	year, month, day := d.civil()
	return when.StartOfDay(year, month, day, zone)
}

func (d Date) String() string { return d.Midnight(time.UTC).Format(time.DateOnly) }

// month returns the first day of the date's month, and of the next. January 1970 stands for what is before it.
func (d Date) month() (first, next Date) {
	year, month, _ := max(d, dateOfUnix).civil()
	return dateOf(year, month, 1), dateOf(year, month+1, 1)
}

// Day is a day of the ledger. Once it has a run its bounds never move, even if the site's time zone does.
type Day struct {
	Date       Date
	Start, End int64
	// Sealed says that the day's runs are pruned, and its totals final.
	Sealed bool
	// keptEnded is false for a day that was sealed before pruned runs were added to their months.
	keptEnded bool
	// The day's runs are of jobs queued between these two times, which is what the entries are sorted by.
	firstQueued, lastQueued uint32
	changed                 int64
	stored, dirty           bool
}

func (b *Book) decodeDay(key []byte, n numbers) *Day {
	if len(key) != 4 {
		b.damaged("day", key)
		return nil
	}
	return &Day{
		Date: Date(word(key, 0)), Start: n.next(), End: n.next(), Sealed: n.next() != 0,
		firstQueued: uint32(n.next()), lastQueued: uint32(n.next()), changed: n.next(), keptEnded: n.next() != 0, stored: true,
	}
}

func (b *Book) storedDay(date Date) *Day {
	key := words(uint32(date))
	if value := b.days.Get(key); value != nil {
		return b.decodeDay(key, value)
	}
	return nil
}

func (b *Book) day(date Date) *Day {
	day := b.calendar[date]
	if day != nil {
		return day
	}
	if day = b.storedDay(date); day == nil {
		day = &Day{Date: date, Start: date.Midnight(b.zone).Unix(), End: (date + 1).Midnight(b.zone).Unix(), firstQueued: math.MaxUint32}
		if before := b.storedDay(date - 1); before != nil {
			day.Start = before.End
		}
		if after := b.storedDay(date + 1); after != nil {
			day.End = after.Start
		}
	}
	b.calendar[date] = day
	return day
}

func (b *Book) dayAt(t int64) *Day {
	day := b.lastDay
	if day == nil || t < day.Start || t >= day.End {
		day = b.day(dateOf(time.Unix(t, 0).In(b.zone).Date()))
		for t < day.Start {
			day = b.day(day.Date - 1)
		}
		for t >= day.End {
			day = b.day(day.Date + 1)
		}
		b.lastDay = day
	}
	return day
}

// daysOf yields the days that a span touches. An empty span touches the day that it is in.
func (b *Book) daysOf(start, end int64) iter.Seq[*Day] {
	return func(yield func(*Day) bool) {
		for day := b.dayAt(start); yield(day) && day.End < end; {
			day = b.day(day.Date + 1)
			b.visits++
		}
		b.visits++
	}
}

// storedDays yields the days that have ever had a run, from one date to another.
func (b *Book) storedDays(first, last Date) iter.Seq[*Day] {
	return func(yield func(*Day) bool) {
		for key, value := range b.days.From(words(uint32(first))) {
			if day := b.decodeDay(key, value); day == nil || day.Date > last || !yield(day) {
				return
			}
		}
	}
}

// Began returns the start of the first day that has had a run, if any has.
func (b *Book) Began() (start int64, known bool) {
	for day := range b.storedDays(0, lastDate) {
		return day.Start, true
	}
	return 0, false
}

func (b *Book) saveDays() {
	for _, day := range b.calendar {
		if day.dirty {
			key := words(uint32(day.Date))
			b.fail(b.days.Put(key, pack(day.Start, day.End, bit(day.Sealed), int64(day.firstQueued), int64(day.lastQueued), day.changed, bit(day.keptEnded))))
		}
	}
}
