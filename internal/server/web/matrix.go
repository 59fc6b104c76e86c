package web

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"groupshare/internal/api"
)

const (
	// maxTraders is how many groups the matrix names. The rest share one row and one column.
	maxTraders = 10
	others     = "(others)"
	// shades is the number of classes, from s1, that marks.css has for a cell that is not empty.
	shades = 5
)

// matrix is who lent how much to whom.
type matrix struct {
	// Traders are the groups that are named, the one that lent and borrowed most first.
	Traders   []trader
	Borrowers []string
	Lenders   []matrixRow
}

type trader struct {
	Name           string
	Lent, Borrowed float64
}

type matrixRow struct {
	Name  string
	Cells []matrixCell
}

type matrixCell struct {
	Borrower string
	Hours    float64
	Shade    int
}

func newMatrix(loans []api.Loan, unit string) matrix {
	hoursOf := func(loan *api.Loan) float64 {
		switch unit {
		case inGPUs:
			return loan.GPUHours
		case inHEPscore:
			return *cmp.Or(loan.LentHEPscoreHours, new(0.0))
		}
		return loan.CPUHours
	}
	m := matrix{Traders: rankTraders(loans, hoursOf)}
	place := map[string]int{}
	for i, t := range m.Traders {
		place[t.Name] = min(i, maxTraders)
	}
	all := slices.Clone(m.Traders)
	if len(all) > maxTraders {
		m.Traders, all[maxTraders].Name = m.Traders[:maxTraders], others
		for _, t := range all[maxTraders+1:] {
			all[maxTraders].Lent, all[maxTraders].Borrowed = all[maxTraders].Lent+t.Lent, all[maxTraders].Borrowed+t.Borrowed
		}
		all = all[:maxTraders+1]
	}

	var hours [maxTraders + 1][maxTraders + 1]float64
	most := 0.0
	for i := range loans {
		row, column := place[loans[i].Lender], place[loans[i].Borrower]
		hours[row][column] += hoursOf(&loans[i])
		if row < maxTraders && column < maxTraders { // the sums of the others would bleach every named cell
			most = max(most, hours[row][column])
		}
	}
	for i, lender := range all {
		row := matrixRow{Name: lender.Name}
		for j, borrower := range all {
			if borrower.Borrowed > 0 {
				row.Cells = append(row.Cells, matrixCell{borrower.Name, hours[i][j], shade(hours[i][j], most, max(i, j) < maxTraders)})
			}
		}
		if lender.Borrowed > 0 {
			m.Borrowers = append(m.Borrowers, lender.Name)
		}
		if lender.Lent > 0 {
			m.Lenders = append(m.Lenders, row)
		}
	}
	return m
}

// shade follows the square root, which keeps small loans visible.
func shade(hours, most float64, named bool) int {
	if hours <= 0 || !named {
		return 0
	}
	return int(math.Ceil(shades * math.Sqrt(hours/most)))
}

func rankTraders(loans []api.Loan, hoursOf func(*api.Loan) float64) []trader {
	byName := map[string]trader{}
	for i := range loans {
		if loan, hours := &loans[i], hoursOf(&loans[i]); hours > 0 {
			lender := byName[loan.Lender]
			byName[loan.Lender] = trader{loan.Lender, lender.Lent + hours, lender.Borrowed}
			borrower := byName[loan.Borrower]
			byName[loan.Borrower] = trader{loan.Borrower, borrower.Lent, borrower.Borrowed + hours}
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b trader) int {
		return cmp.Or(cmp.Compare(b.Lent+b.Borrowed, a.Lent+a.Borrowed), cmp.Compare(a.Name, b.Name))
	})
}
