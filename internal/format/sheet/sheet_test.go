package sheet

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// summary reads a sheet of names and sizes, and returns them as "name=size ...".
func summary(text string) (string, error) {
	s, err := Read("f.csv", strings.NewReader(text), []Column{
		{Name: "name", Aliases: []string{"group"}, Required: true},
		{Name: "size", Required: true, Numeric: true, Units: []string{"GB"}},
	})
	if err != nil {
		return "", err
	}
	var rows []string
	for _, row := range s.Rows {
		size, err := s.Number(row, "size")
		if err != nil {
			return "", err
		}
		if math.IsNaN(size) || math.IsInf(size, 0) {
			panic(size)
		}
		rows = append(rows, fmt.Sprintf("%s=%v", row.Cells["name"], size))
	}
	return strings.Join(rows, " "), nil
}

func TestReadsSheetsAsSaved(t *testing.T) {
	for name, text := range map[string]string{
		"clean":            "name,size\né,1234\nb,2.5\n",
		"BOM and CRLF":     "\ufeffname,size\r\né,1234\r\nb,2.5",
		"old Mac":          "name,size\ré,1234\rb,2.5\r",
		"Control-Z":        "name,size\né,1234\nb,2.5\n\x1a",
		"UTF-16 with tabs": "\xff\xfe" + strings.Join(strings.Split("name\tsize\nE\t1234\nb\t2.5\n", ""), "\x00") + "\x00",
		"German":           "sep=;\nName;Size\né;1.234\nb;2,5\n",
		"French":           "name;size\né;1\u00a0234\nb;2,50\n",
		"thousands":        "name,size\né,\"1,234\"\nb,2.5\n",
		"units":            "Group,Size (GB)\n,GB\né,1234 GB\nb,2.5gb\n",
		"money":            "name,size\né,\"$1,234.00\"\nb,EUR 2.5\n",
		"full-width":       "name,size\né,１２３４\nb,25e-1\n",
		"decorated":        "Our report,,\n# by us\n\n SIZE ,notes,Name,\n1234,x,é,\n,,\n# later\n  \n2.5,\"a\nb\",b\n,,Total\n",
	} {
		got, err := summary(strings.Replace(text, "E\x00", "\xe9\x00", 1))
		if diff := cmp.Diff("é=1234 b=2.5", got); diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestFaultsNameTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "f.csv: the file is empty",
		"name,size\n\xb8\xdf\xc4\xdc,1\n":   `f.csv: this is not text in UTF-8: save the sheet as "CSV UTF-8"`, // GBK
		"\ufeffname,size\n\xe9,1\n":         "f.csv: this is not text in UTF-8",
		"n\x00a\x00m\x00e\x00":              "f.csv: this is not text in UTF-8",
		"PK\x03\x04":                        "f.csv: this is a workbook",
		strings.Repeat("a", maxBytes+1):     "f.csv: the file is larger than 4 MB",
		"a,1\n":                             "f.csv: no row has the headings name, size",
		"title\nname,cost\na,1\n":           "f.csv:2: the header lacks the column size",
		"name,size\n":                       "f.csv:1: there is no row below the header",
		"name,size,Size\na,1,2\n":           `f.csv:1: two columns are headed "size"`,
		"name,size (TB)\na,1\n":             `f.csv:1: size must be in GB, not "TB"`,
		"name,size\n,TB\na,1\n":             `f.csv:2: size must be in GB, not "TB"`,
		"name,size\na,1 TB\n":               `f.csv:2: size is "1 TB", but must be a number of GB`,
		"name,size\na,5%\n":                 `f.csv:2: size is "5%", but`,
		"name,size\n\na,2,5\n":              "f.csv:3: the row has more cells than the header",
		"name;size\na;1.234\n":              `f.csv:2: size is "1.234", which may be 1234 or 1.234`,
		"name,size\na,\n":                   "f.csv:2: size is empty",
		"name,size\na,NaN\n":                `f.csv:2: size is "NaN", which is not a number`,
		"name,size\na,1e999\n":              `f.csv:2: size is "1e999", which is not a number`,
		"name,size,note\na,1,\"x\nb,2,y\n":  "f.csv:2: a quote is opened here",
		"name;size\na;1,5\nb;2.5\nc;1,234;": `f.csv:4: size is "1,234", which may be`,
	} {
		if got, err := summary(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %q and %v, want %s", got, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("name,size\na,\"1,234.5\"\nTotal,1\n")
	f.Add("\xff\xfen\x00;\x00")
	f.Add("x\nGroup;Size (GB)\n;GB\na;€ 1.234,5\n")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := summary(text); err != nil && !strings.HasPrefix(err.Error(), "f.csv:") {
			t.Errorf("%q does not name the file", err)
		}
	})
}
