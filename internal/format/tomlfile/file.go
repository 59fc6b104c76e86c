// Package tomlfile decodes TOML strictly, and reports every fault of a file with its line and column.
//
// Keys are named by their dotted path, with the index of an array's element in brackets:
// "groups.bes.nodes[2]", "tiers[0].limit".
package tomlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxSize is the size, in bytes, of the largest file that is read.
const maxSize = 4 << 20

const maxFaults = 1000

// File is a decoded file and the faults found in it so far.
type File struct {
	name       string
	data       []byte
	lineStarts []int
	offsets    map[string]int
	converters []Converter
	// unread holds the keys whose values could not be decoded. Further faults there would only mislead.
	unread map[string]bool
	// holdsUnread holds those keys and the tables and lists around them.
	holdsUnread map[string]bool
	faults      Faults
}

// Fault is one thing wrong with a file. Line and Column start at 1; they are 0 where there is no place to show.
type Fault struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Key     string `json:"key"`
	Message string `json:"message"`
}

func (f Fault) String() string {
	text := f.File
	if f.Line > 0 {
		text += fmt.Sprintf(":%d:%d", f.Line, f.Column)
	}
	if f.Key != "" {
		text += ": " + f.Key
	}
	return text + ": " + f.Message
}

// Faults is the error of a bad file: one line for each fault, in the file's order.
type Faults []Fault

func (faults Faults) Error() string {
	lines := make([]string, len(faults))
	for i, f := range faults {
		lines[i] = f.String()
	}
	return strings.Join(lines, "\n")
}

// Read returns a file's bytes, stopping just past maxSize so that Decode refuses it.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxSize+1))
}

// Decode fills the struct that into points to, by its toml tags. What the file leaves out keeps its value.
// It fails only if data is not TOML at all. Unknown keys and wrong types are kept as faults: add your own,
// then call Err.
func Decode(name string, data []byte, into any, converters ...Converter) (*File, error) {
	if len(data) > maxSize {
		return nil, Faults{{File: name, Message: fmt.Sprintf("the file is larger than %d MiB", maxSize>>20)}}
	}
	// A byte order mark is dropped, and UTF-16 that has one is converted.
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, Faults{{File: name, Message: err.Error()}}
	}
	if !bytes.Contains(data, []byte("\n")) {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	f := &File{name: name, data: data, lineStarts: lineStarts(data), converters: converters}
	f.unread, f.holdsUnread = map[string]bool{}, map[string]bool{}

	var tree map[string]any
	if err := toml.Unmarshal(data, &tree); err != nil {
		return nil, Faults{f.syntaxFault(err)}
	}
	f.offsets = locate(data)
	f.decodeStruct("", tree, reflect.ValueOf(into).Elem())
	return f, nil
}

func (f *File) syntaxFault(err error) Fault {
	fault := Fault{File: f.name, Message: strings.TrimPrefix(err.Error(), "toml: ")}
	var syntax *toml.DecodeError
	if !errors.As(err, &syntax) {
		return fault
	}
	line, column := syntax.Position()
	start := f.lineStarts[min(max(line, 1), len(f.lineStarts))-1]
	fault.Line, fault.Column = f.position(min(start+column-1, len(f.data)))
	text, _, _ := bytes.Cut(f.data[start:], []byte("\n"))
	switch {
	case !utf8.Valid(text):
		fault.Message = "this line is not UTF-8: save the file in that encoding"
	case bytes.ContainsAny(text, "\u00a0\u3000\u200b"):
		fault.Message = "this line has a no-break, wide or invisible space: type a plain one instead"
	case bytes.ContainsAny(text, "“”‘’"):
		fault.Message += ` (use straight quotes, "like these")`
	default:
		fault.Message += fmt.Sprintf(", in %#.80q", bytes.TrimSpace(text))
	}
	return fault
}

// Has reports whether the file sets key.
func (f *File) Has(key string) bool {
	_, found := f.offsets[key]
	return found
}

// Unread reports whether the value at key, or one inside it, could not be decoded.
func (f *File) Unread(key string) bool { return f.holdsUnread[key] }

// Where returns "file:line:column" for key, to name a second place in a message.
func (f *File) Where(key string) string {
	if len(f.faults) > maxFaults {
		return f.name // no further message is kept, and counting columns takes time
	}
	line, column := f.place(key)
	if line == 0 {
		return f.name
	}
	return fmt.Sprintf("%s:%d:%d", f.name, line, column)
}

// Fault records a fault at key or, if the file does not set that, at the table that would hold it.
func (f *File) Fault(key, format string, args ...any) {
	for k := key; k != ""; k = parent(k) {
		if f.unread[k] {
			return
		}
	}
	switch {
	case len(f.faults) < maxFaults:
		line, column := f.place(key)
		f.faults = append(f.faults, Fault{f.name, line, column, key, fmt.Sprintf(format, args...)})
	case len(f.faults) == maxFaults:
		f.faults = append(f.faults, Fault{File: f.name, Message: fmt.Sprintf("there are more than %d faults; here are some", maxFaults)})
	}
}

// Err returns the Faults, or nil if there are none.
func (f *File) Err() error {
	if len(f.faults) == 0 {
		return nil
	}
	slices.SortFunc(f.faults, func(a, b Fault) int {
		return cmp.Or(a.Line-b.Line, a.Column-b.Column, strings.Compare(a.Key, b.Key), strings.Compare(a.Message, b.Message))
	})
	f.faults = slices.Compact(f.faults)
	return f.faults
}

func (f *File) place(key string) (line, column int) {
	for ; key != ""; key = parent(key) {
		if offset, found := f.offsets[key]; found {
			return f.position(offset)
		}
	}
	return 0, 0
}

func (f *File) position(offset int) (line, column int) {
	line, _ = slices.BinarySearch(f.lineStarts, offset+1)
	return line, utf8.RuneCount(f.data[f.lineStarts[line-1]:offset]) + 1
}

func parent(key string) string { return key[:max(0, strings.LastIndexAny(key, ".["))] }

func lineStarts(data []byte) []int {
	starts := []int{0}
	for i, b := range data {
		if b == '\n' {
			starts = append(starts, i+1)
		}
	}
	return starts
}
