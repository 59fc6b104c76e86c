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

// File is one or more decoded files, and the faults found in them so far.
type File struct {
	sources []*source
	// tree holds the keys of them all.
	tree       map[string]any
	places     map[string]place
	converters []Converter
	// unread holds the keys whose values could not be decoded. Further faults there would only mislead.
	unread map[string]bool
	// holdsUnread holds those keys and the tables and lists around them.
	holdsUnread map[string]bool
	faults      Faults
}

// Part is the name and the content of one file.
type Part struct {
	Name string
	Data []byte
}

// source is a part as UTF-8.
type source struct {
	Part
	lineStarts []int
}

// place is where a key first appears.
type place struct {
	*source
	offset int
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
	return DecodeParts([]Part{{name, data}}, into, converters...)
}

// DecodeParts is Decode for one or more files that add up. Several may have the same table, but only one may set a key.
func DecodeParts(parts []Part, into any, converters ...Converter) (*File, error) {
	f := &File{tree: map[string]any{}, places: map[string]place{}, converters: converters, unread: map[string]bool{}, holdsUnread: map[string]bool{}}
	var unreadable Faults
	size := 0
	for _, part := range parts {
		if size += len(part.Data); len(part.Data) > maxSize {
			return nil, Faults{{File: part.Name, Message: fmt.Sprintf("the file is larger than %d MiB", maxSize>>20)}}
		} else if size > maxSize {
			return nil, Faults{{File: part.Name, Message: fmt.Sprintf("this file and those before it are larger than %d MiB", maxSize>>20)}}
		}
		unreadable = append(unreadable, f.add(part)...)
	}
	if unreadable != nil {
		return nil, unreadable
	}
	f.decodeStruct("", f.tree, reflect.ValueOf(into).Elem())
	return f, nil
}

// add returns a fault if the part is not TOML.
func (f *File) add(part Part) Faults {
	// A byte order mark is dropped, and UTF-16 that has one is converted.
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), part.Data)
	if err != nil {
		return Faults{{File: part.Name, Message: err.Error()}}
	}
	if !bytes.Contains(data, []byte("\n")) {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	s := &source{Part{part.Name, data}, lineStarts(data)}
	var tree map[string]any
	if err := toml.Unmarshal(data, &tree); err != nil {
		return Faults{s.syntaxFault(err)}
	}
	f.sources = append(f.sources, s)
	offsets := locate(data)
	for _, key := range merge(f.tree, tree, "") {
		f.faultAt(place{s, offsets[key]}, key, "it is already set at "+f.Where(key)+"; a key, or a list of tables, belongs in one file")
	}
	for key, offset := range offsets {
		if !f.Has(key) {
			f.places[key] = place{s, offset}
		}
	}
	return nil
}

// merge adds one table to another, and returns the keys that both set.
func merge(into, table map[string]any, path string) (twice []string) {
	for name, value := range table {
		first, wasTable := into[name].(map[string]any)
		second, isTable := value.(map[string]any)
		switch {
		case into[name] == nil:
			into[name] = value
		case wasTable && isTable:
			twice = append(twice, merge(first, second, join(path, name))...)
		default:
			twice = append(twice, join(path, name))
		}
	}
	return twice
}

// Text returns one file, in UTF-8, that says what all the parts do.
func (f *File) Text() ([]byte, error) {
	if len(f.sources) == 1 {
		return f.sources[0].Data, nil
	}
	return toml.Marshal(f.tree)
}

func (s *source) syntaxFault(err error) Fault {
	fault := Fault{File: s.Name, Message: strings.TrimPrefix(err.Error(), "toml: ")}
	var syntax *toml.DecodeError
	if !errors.As(err, &syntax) {
		return fault
	}
	line, column := syntax.Position()
	start := s.lineStarts[min(max(line, 1), len(s.lineStarts))-1]
	fault.Line, fault.Column = s.position(min(start+column-1, len(s.Data)))
	text, _, _ := bytes.Cut(s.Data[start:], []byte("\n"))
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
	_, found := f.places[key]
	return found
}

// Unread reports whether the value at key, or one inside it, could not be decoded.
func (f *File) Unread(key string) bool { return f.holdsUnread[key] }

// Where returns "file:line:column" for key, to name a second place in a message.
func (f *File) Where(key string) string {
	at := f.place(key)
	if at.offset < 0 || len(f.faults) > maxFaults { // no further message is kept, and counting columns takes time
		return at.Name
	}
	line, column := at.position(at.offset)
	return fmt.Sprintf("%s:%d:%d", at.Name, line, column)
}

// Fault records a fault at key or, if no file sets that, at the table that would hold it.
func (f *File) Fault(key, format string, args ...any) {
	for k := key; k != ""; k = parent(k) {
		if f.unread[k] {
			return
		}
	}
	f.faultAt(f.place(key), key, fmt.Sprintf(format, args...))
}

func (f *File) faultAt(at place, key, message string) {
	switch {
	case len(f.faults) < maxFaults:
		line, column := at.position(at.offset)
		f.faults = append(f.faults, Fault{at.Name, line, column, key, message})
	case len(f.faults) == maxFaults:
		f.faults = append(f.faults, Fault{File: f.sources[0].Name, Message: fmt.Sprintf("there are more than %d faults; here are some", maxFaults)})
	}
}

// Err returns the Faults, or nil if there are none.
func (f *File) Err() error {
	if len(f.faults) == 0 {
		return nil
	}
	order := map[string]int{}
	for i, s := range f.sources {
		order[s.Name] = i
	}
	slices.SortFunc(f.faults, func(a, b Fault) int {
		return cmp.Or(order[a.File]-order[b.File], a.Line-b.Line, a.Column-b.Column, strings.Compare(a.Key, b.Key), strings.Compare(a.Message, b.Message))
	})
	f.faults = slices.Compact(f.faults)
	return f.faults
}

// place has a negative offset if no file has the key or a table around it.
func (f *File) place(key string) place {
	for ; key != ""; key = parent(key) {
		if at, found := f.places[key]; found {
			return at
		}
	}
	return place{f.sources[0], -1}
}

func (s *source) position(offset int) (line, column int) {
	if offset < 0 {
		return 0, 0
	}
	line, _ = slices.BinarySearch(s.lineStarts, offset+1)
	return line, utf8.RuneCount(s.Data[s.lineStarts[line-1]:offset]) + 1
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
