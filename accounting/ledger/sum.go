package ledger

import (
	"bytes"
	"iter"
	"math"
)

// Period is a span of Unix seconds to add up.
type Period struct {
	From, Until int64
	// Daily keeps the days apart.
	Daily bool
}

// Sums holds totals by row, and by date if the period is daily.
type Sums map[DatedRow]*Totals

// DatedRow is a row of one day, or of the whole period if Date is zero.
type DatedRow struct {
	Row
	Date Date
}

func (p Period) at(sums Sums, row Row, date Date) *Totals {
	if !p.Daily {
		date = 0
	}
	return totalsAt(sums, DatedRow{row, date})
}

// Fit returns the nearest period that the book can answer for: a sealed day comes only whole.
func (b *Book) Fit(p Period) Period {
	p.From = min(max(p.From, 0), math.MaxUint32-1)
	p.Until = min(max(p.Until, p.From+1), math.MaxUint32)
	if day := b.dayAt(p.From); day.Sealed {
		p.From = day.Start
	}
	if day := b.dayAt(p.Until - 1); day.Sealed {
		p.Until = day.End
	}
	return p
}

// Sum adds up the rows that keep admits, over a period that fits. Whole months and days come from their totals,
// and only a part of a day from its runs.
func (b *Book) Sum(view View, p Period, keep func(Row) bool) Sums {
	sums := Sums{}
	first, last := b.dayAt(p.From), b.dayAt(p.Until-1)
	from, until := first.Date, last.Date+1
	if p.From > first.Start {
		b.spread(sums, b.Entries(p.From, min(p.Until, first.End), nil), view, Period{p.From, min(p.Until, first.End), p.Daily}, keep)
		from++
	}
	if p.Until < last.End && from < until {
		b.spread(sums, b.Entries(last.Start, p.Until, nil), view, Period{last.Start, p.Until, p.Daily}, keep)
		until--
	}
	add := func(monthly bool, from, until Date) {
		for key, n := range b.rows(view, monthly, from, until) {
			if keep(key.Row) {
				p.at(sums, key.Row, key.date).addStored(n)
			}
		}
	}
	_, firstMonth := (from - 1).month()
	endMonth, _ := until.month()
	if p.Daily || firstMonth >= endMonth {
		add(false, from, until)
		return sums
	}
	add(false, from, firstMonth)
	add(true, firstMonth, endMonth)
	add(false, endMonth, until)
	return sums
}

// SumOf adds up runs that are not in the book.
func (b *Book) SumOf(runs iter.Seq[*Entry], view View, p Period, keep func(Row) bool) Sums {
	sums := Sums{}
	b.spread(sums, runs, view, p, keep)
	return sums
}

func (b *Book) spread(sums Sums, runs iter.Seq[*Entry], view View, p Period, keep func(Row) bool) {
	for run := range runs {
		b.spreadRun(sums, run, view, p, keep)
	}
}

// spreadRun stands apart because its loops, within that of spread, would allocate for each run.
func (b *Book) spreadRun(sums Sums, run *Entry, view View, p Period, keep func(Row) bool) {
	for e := range run.ByNode() {
		switch row := e.row(view); {
		case !e.touches(p.From, p.Until) || !keep(row):
		case !p.Daily:
			p.at(sums, row, 0).add(e, view, p.From, p.Until, 1)
		default:
			for day := range b.daysOf(max(e.Start, p.From), min(e.End, p.Until)) {
				p.at(sums, row, day.Date).add(e, view, max(day.Start, p.From), min(day.End, p.Until), 1)
			}
		}
	}
}

// rows yields a view's stored rows from one date up to another.
func (b *Book) rows(view View, monthly bool, from, until Date) iter.Seq2[rowKey, numbers] {
	bound := func(date Date) []byte { return rowKey{date: date, view: view, monthly: monthly}.encode() }
	return func(yield func(rowKey, numbers) bool) {
		end := bound(until)
		for key, value := range b.totals.From(bound(from)) {
			if bytes.Compare(key, end) >= 0 || len(key) != rowKeyLength || !yield(decodeRowKey(key), value) {
				return
			}
		}
	}
}
