package purchase

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"groupshare/internal/format/sheet"
	"groupshare/internal/format/tomlfile"
)

// maxParts is the most parts in a catalogue.
const maxParts = 2000

// Catalogue is what can be bought.
type Catalogue struct {
	// Note is shown with every result, as in "Quote of 3 May, without tax".
	Note  string  `toml:"note"`
	Site  Site    `toml:"site"`
	Parts []*Part `toml:"parts"`
	// Warnings say what was guessed or left out in reading it.
	Warnings []string `toml:"-"`
}

// faultFunc records a fault in one key of the part with the given index.
type faultFunc func(part int, key, format string, args ...any)

var tomlTable = regexp.MustCompile(`(?m)^\s*\[\[\w+\]\]`)

// ReadCatalogue reads a catalogue in TOML or as a saved spreadsheet, and reports every fault with its line.
func ReadCatalogue(name string, data []byte) (*Catalogue, error) {
	c := &Catalogue{Site: DefaultSite()}
	read := c.readSheet
	if strings.EqualFold(filepath.Ext(name), ".toml") || tomlTable.Match(data) {
		read = c.readTOML
	}
	if err := read(name, data); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(c.Parts, func(p *Part) bool { return p.Kind == Server || p.Kind == Board }) {
		return nil, fmt.Errorf("%s: there is no server, and no board to build one on", name)
	}
	return c, nil
}

func checkSize(name string, parts int) error {
	if parts > maxParts {
		return fmt.Errorf("%s: %d parts are more than the limit of %d", name, parts, maxParts)
	}
	return nil
}

func (c *Catalogue) readTOML(name string, data []byte) error {
	file, err := tomlfile.Decode(name, data, c, tomlfile.Convert(tagsFromTOML))
	if err != nil {
		return err
	}
	if err := checkSize(name, len(c.Parts)); err != nil {
		return err
	}
	if !file.Has("site.rent") {
		c.Site.Rent = DefaultSite().In(c.Site.Units).Rent
	}
	c.Site.faults(func(key, message string) { file.Fault("site."+key, "%s", message) })
	fault := func(part int, key, format string, args ...any) {
		file.Fault(fmt.Sprintf("parts[%d].%s", part, key), format, args...)
	}
	for i, p := range c.Parts {
		p.where = file.Where(fmt.Sprintf("parts[%d].name", i))
		if !file.Has(fmt.Sprintf("parts[%d].price", i)) {
			fault(i, "price", "every part needs one")
		}
		p.check(i, fault)
	}
	// A faulty part would make sound ones seem to fit nothing.
	if file.Err() == nil {
		c.checkFit(fault)
	}
	return file.Err()
}

func tagsFromTOML(value any) (Tags, error) {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	var tags Tags
	for _, each := range list {
		text, isText := each.(string)
		if !isText {
			return nil, fmt.Errorf("found %s, want text in quotes", tomlfile.Describe(each))
		}
		tags = append(tags, parseTags(text)...)
	}
	return tags, nil
}

// unitPrice is the price column's own name, so that it wins over a quote's column of line totals.
const unitPrice = "unit price"

func (c *Catalogue) readSheet(name string, data []byte) error {
	columns := []sheet.Column{
		{Name: "name", Aliases: []string{"description", "model", "product", "item", "part"}, Required: true},
		{Name: unitPrice, Aliases: []string{"price each", "unit cost", "price", "cost"}, Required: true, Numeric: true},
		{Name: "type", Aliases: []string{"kind", "category"}},
	}
	for _, f := range new(Part).fields() {
		columns = append(columns, f.Column)
	}
	s, err := sheet.Read(name, bytes.NewReader(data), columns)
	if err != nil {
		return err
	}
	if err := checkSize(name, len(s.Rows)); err != nil {
		return err
	}
	c.Warnings = s.Notes
	var faults []error
	fault := func(part int, key, format string, args ...any) {
		faults = append(faults, fmt.Errorf("%s: %s: %s", c.Parts[part].where, key, fmt.Sprintf(format, args...)))
	}
	typed := slices.ContainsFunc(s.Rows, func(row sheet.Row) bool { return row.Cells["type"] != "" })
	for _, row := range s.Rows {
		if what := surcharge(row); what != "" {
			c.Warnings = append(c.Warnings, s.Errorf(row.Line, "left out %q, which is no part: allow for it in the budget", what).Error())
			continue
		}
		p := &Part{Kind: Server, Name: row.Cells["name"], where: fmt.Sprintf("%s:%d", name, row.Line)}
		if typed {
			p.Kind = Kind(row.Cells["type"])
		}
		c.Parts = append(c.Parts, p)
		if err := p.fill(s, row); err != nil {
			faults = append(faults, err)
		} else {
			p.check(len(c.Parts)-1, fault)
		}
	}
	if len(faults) == 0 {
		c.checkFit(fault)
	}
	return errors.Join(faults...)
}

// surcharge returns the name of a row of a quote that sells no hardware.
func surcharge(row sheet.Row) string {
	for _, cell := range []string{row.Cells["type"], row.Cells["name"]} {
		word, _, _ := strings.Cut(cell, " ")
		if slices.Contains([]string{"shipping", "delivery", "freight", "vat", "tax", "discount", "warranty", "installation"}, sheet.Fold(word)) {
			return cell
		}
	}
	return ""
}

func (p *Part) fill(s *sheet.Sheet, row sheet.Row) (err error) {
	p.Price, err = s.Number(row, unitPrice)
	faults := []error{err}
	for _, f := range p.fields() {
		cell := row.Cells[f.Name]
		if slices.Contains([]string{"", "na"}, sheet.Fold(cell)) {
			continue
		}
		if f.tags != nil {
			*f.tags = parseTags(cell)
			continue
		}
		v, err := s.Number(row, f.Name)
		switch {
		case err != nil:
			faults = append(faults, err)
		case f.number != nil:
			*f.number = v
		case v != math.Trunc(v) || math.Abs(v) > maxCount:
			faults = append(faults, s.Errorf(row.Line, "%s is %v, but must be a whole number up to %d", f.Name, v, maxCount))
		default:
			*f.count = int(v)
		}
	}
	return errors.Join(faults...)
}
