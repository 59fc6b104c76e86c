package chart

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"groupshare/internal/format/table"
)

// WriteText writes the report's words and tables for a terminal, and leaves out its headlines and charts.
func (r Report) WriteText(w io.Writer) error {
	var text strings.Builder
	line := func(words string) { text.WriteString(table.Printable(words) + "\n") }
	line(r.Subtitle)
	for _, section := range r.Sections {
		line("")
		line("== " + section.Heading)
		for _, paragraph := range section.Text {
			line(paragraph)
		}
		writeTables(&text, section.Blocks)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func writeTables(text *strings.Builder, blocks []Block) {
	for _, block := range blocks {
		switch block := block.(type) {
		case Row:
			writeTables(text, block)
		case Table:
			text.WriteString("\n")
			aligned := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
			for _, row := range append([][]string{block.Columns}, block.Rows...) {
				cells := make([]string, len(row))
				for i, cell := range row {
					cells[i] = table.Printable(cell)
				}
				_, _ = fmt.Fprintln(aligned, strings.Join(cells, "\t"))
			}
			// A strings.Builder takes every write.
			_ = aligned.Flush()
		}
	}
}
