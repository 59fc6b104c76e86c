package web

import "strconv"

const pageSize = 100

// pager leads through a long list, by the query's offset.
type pager struct {
	// First and Last number the rows that are shown, Of them all.
	First, Last, Of int
	// Previous and Next are queries, or empty at the ends.
	Previous, Next string
}

func (v *visit) pager(offset, total int) pager {
	offset = min(offset, total)
	p := pager{First: offset + 1, Last: min(offset+pageSize, total), Of: total}
	if offset > 0 {
		p.Previous = v.With("offset", strconv.Itoa(max(0, offset-pageSize)))
	}
	if p.Last < total {
		p.Next = v.With("offset", strconv.Itoa(p.Last))
	}
	return p
}
