package chart

import (
	"bytes"
	_ "embed" // for the frame
	"html/template"
	"io"
	"os"
	"strings"
)

//go:embed report.html
var reportFrame string

//go:embed report.css
var reportStylesheet string

// Report is one HTML file that needs nothing else, to be mailed or printed.
type Report struct {
	Title, Subtitle string
	// Headlines are the few figures shown large at the top.
	Headlines []Headline
	Sections  []Section
	// Footer says how the report was made, and credits its sources.
	Footer string
}

// Headline is one figure of a report's summary.
type Headline struct{ Label, Value, Note string }

// Section is a heading with its paragraphs, and then its charts and tables.
type Section struct {
	Heading string
	Text    []string
	Blocks  []Block
}

// Block is a Plot, Bars, a Table or a Row.
type Block interface{ HTML() template.HTML }

// Row sets blocks side by side where the page is wide enough.
type Row []Block

// HTML lays out the row.
func (r Row) HTML() template.HTML {
	row := template.HTML(`<div class="row">`)
	for _, block := range r {
		row += block.HTML()
	}
	return row + `</div>`
}

// Table is a table in a report. A column whose cells all begin like numbers is set flush right.
type Table struct {
	Title   string
	Columns []string
	Rows    [][]string
}

// HTML lays out the table.
func (t Table) HTML() template.HTML {
	m := &markup{}
	m.openFigure(t.Title, nil)
	classes := make([]string, len(t.Columns))
	m.add(`<div class="table"><table><thead><tr>`)
	for i, name := range t.Columns {
		classes[i] = t.columnClass(i)
		m.add(`<th scope="col" class="%s">%s</th>`, classes[i], name)
	}
	m.add(`</tr></thead><tbody>`)
	for _, row := range t.Rows {
		m.add(`<tr>`)
		for i, cell := range row[:min(len(row), len(classes))] {
			m.add(`<td class="%s">%s</td>`, classes[i], cell)
		}
		m.add(`</tr>`)
	}
	m.add(`</tbody></table></div>`)
	return m.closeFigure()
}

func (t Table) columnClass(column int) string {
	for _, row := range t.Rows {
		if column >= len(row) {
			continue
		}
		if cell := strings.TrimLeft(row[column], "+-–<>≈ "); cell != "" && (cell[0] < '0' || cell[0] > '9' || len(cell) > 20) {
			return "text"
		}
	}
	return "number"
}

// Write writes the report as a page.
func (r Report) Write(w io.Writer) error {
	frame, err := template.New("report").Parse(reportFrame)
	if err != nil {
		return err
	}
	return frame.Execute(w, struct {
		Report
		Style template.CSS
	}{r, template.CSS(Stylesheet + reportStylesheet)})
}

// WriteFile writes the report to the named file.
func (r Report) WriteFile(name string) error {
	var page bytes.Buffer
	if err := r.Write(&page); err != nil {
		return err
	}
	return os.WriteFile(name, page.Bytes(), 0o666)
}
