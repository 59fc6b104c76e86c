package tomlfile

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

type rack struct {
	Name  string           `toml:"name"`
	Tags  []string         `toml:"tags"`
	Parts []rack           `toml:"parts"`
	Named map[string]*rack `toml:"named"`
	Size  int              `toml:"size"`
	Watts float64          `toml:"watts"`
	On    bool             `toml:"on"`
	Addr  *netip.Addr      `toml:"addr"`
}

const sample = `name = "机柜"
watts = 3
[[parts]]
tags = ["a", "b"]
[[parts]]
[[parts.parts]]
size = 2.0
[named.x]
parts = [{on = true}]
`

func TestDecodeReadsFilesAsTheyAreSaved(t *testing.T) {
	want := rack{
		Name: "机柜", Watts: 3, Size: 42,
		Parts: []rack{{Tags: []string{"a", "b"}}, {Parts: []rack{{Size: 2}}}},
		Named: map[string]*rack{"x": {Parts: []rack{{On: true}}}},
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	if err != nil {
		t.Fatal(err)
	}
	for form, text := range map[string]string{
		"plain": sample, "a quoted number": strings.Replace(sample, "= 3", `= "3"`, 1), "BOM": "\ufeff" + sample, "UTF-16": utf16,
		"CRLF": strings.ReplaceAll(sample, "\n", "\r\n"), "CR": strings.ReplaceAll(sample, "\n", "\r"),
	} {
		got := rack{Size: 42}
		f, err := Decode("f", []byte(text), &got)
		if err != nil || f.Err() != nil {
			t.Fatalf("%s: %v, %v", form, err, f)
		}
		places := []string{f.Where("parts[0].tags[1]"), f.Where("parts[1].parts[0].size"), f.Where("named.x.parts[0].on"), f.Where("parts[1].name"), f.Where("size")}
		if diff := cmp.Diff([]any{want, []string{"f:4:14", "f:7:1", "f:9:11", "f:5:3", "f"}}, []any{got, places}); diff != "" {
			t.Errorf("%s: %s", form, diff)
		}
	}
}

func TestDecodeReportsFaults(t *testing.T) {
	for text, want := range map[string]string{
		"Size = 1\ntgas = 'x'":   "f:1:1: Size: unknown key; did you mean \"size\"?\nf:2:1: tgas: unknown key; did you mean \"tags\"?",
		"colour = 1":             "f:1:1: colour: unknown key; use one of addr, name, named, on, parts, size, tags, watts",
		"size = 1.5\non = 'yes'": "f:1:1: size: found 1.5, want a whole number\nf:2:1: on: found the text \"yes\", want true or false",
		"watts = nan":            "f:1:1: watts: found NaN, want a number",
		"tags = ['机柜', 3]":       "f:1:15: tags[1]: found 3, want text in quotes",
		"tags = 'a'":             `f:1:1: tags: found the text "a", want a list in square brackets`,
		"[parts]":                "f:1:2: parts: found a table, want a list of tables, each headed [[parts]]",
		"addr = []":              "f:1:1: addr: found a list, want text in quotes",
		"addr = 'x'":             `f:1:1: addr: ParseAddr("x"): unable to parse IP`,
		"on = true\non = false":  "f:2:1: key on is already defined, in `on = false`",
		"on\u00a0= true":         "no-break, wide or invisible space",
		"tags = [" + strings.Repeat("1,", 5000) + "]": "f: there are more than 1000 faults",
		strings.Repeat("a.", 9000) + "a = 1":          "f:1:1: a: unknown key",
		"name = “x”":                                  "use straight quotes",
		"on = true\nname = 'caf\xe9'":                 "f:2:12: this line is not UTF-8: save the file in that encoding",
		strings.Repeat("#", maxSize+1):                "f: the file is larger than 4 MiB",
	} {
		f, err := Decode("f", []byte(text), new(rack))
		if err == nil {
			err = f.Err()
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.40q\n got: %v\nwant: %s", text, err, want)
		}
	}
}

func TestAValueThatWasNotReadGetsNoSecondFault(t *testing.T) {
	f, err := Decode("f", []byte("parts = [3]"), new(rack))
	if err != nil {
		t.Fatal(err)
	}
	f.Fault("parts[0].name", "a name is needed")
	f.Fault("name", "a name is needed")
	want := "f: name: a name is needed\nf:1:10: parts[0]: found 3, want a table, as in [parts[0]]"
	if diff := cmp.Diff(want, f.Err().Error()); diff != "" || !f.Unread("parts") {
		t.Error(diff)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Decode("f", []byte(text), new(rack))
		if err != nil {
			return
		}
		for _, fault := range file.faults {
			if fault.Line > len(file.sources[0].lineStarts) || fault.Message == "" {
				t.Fatalf("got %+v", fault)
			}
		}
	})
}
