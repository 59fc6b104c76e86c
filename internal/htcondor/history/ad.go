package history

import (
	"bytes"
	"math"
	"strings"
)

// ad is the job ad at hand. Its slices point into the scanner's buffer.
type ad struct {
	values [attrCount][]byte
	text   []byte
	banner []byte
	line   int
	blank  bool
	fault  Fault

	// names holds one copy of each user, group and node.
	names map[string]string
}

func (a *ad) reset() { *a = ad{blank: true, names: a.names} }

func (a *ad) has(which attr) bool { return a.values[which] != nil }

// number returns the value of a numeric attribute, rounded up.
func (a *ad) number(which attr) (int64, bool) {
	text := bytes.TrimSpace(a.values[which])
	if len(text) == 0 {
		return 0, false
	}
	if n, ok := wholeNumber(text); ok {
		return n, true
	}
	v := a.evaluate(text)
	if v.kind != integerKind && v.kind != realKind || !(math.Abs(v.number) < 1e15) {
		return 0, false
	}
	return int64(math.Ceil(v.number)), true
}

// wholeNumber reads the usual spellings, "12" and "12.0", quickly.
func wholeNumber(text []byte) (n int64, ok bool) {
	text = bytes.TrimSuffix(text, []byte(".0"))
	for _, c := range text {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	return n, len(text) > 0 && len(text) < 16
}

// first returns the first of the attributes that is a number.
func (a *ad) first(choices ...attr) (int64, bool) {
	for _, which := range choices {
		if n, ok := a.number(which); ok {
			return n, true
		}
	}
	return 0, false
}

// positive returns the first of the attributes that is above zero, or zero.
func (a *ad) positive(choices ...attr) int64 {
	for _, which := range choices {
		if n, _ := a.number(which); n > 0 {
			return n
		}
	}
	return 0
}

func (a *ad) flag(which attr) bool {
	text := bytes.TrimSpace(a.values[which])
	return len(text) > 0 && string(text) != "false" && a.evaluate(text).isTrue()
}

// unquoted returns the value of a string attribute, or nothing.
func (a *ad) unquoted(which attr) []byte {
	text := bytes.TrimSpace(a.values[which])
	if len(text) >= 2 && text[0] == '"' && bytes.IndexByte(text[1:], '"') == len(text)-2 {
		return text[1 : len(text)-1]
	}
	if len(text) == 0 {
		return nil
	}
	return []byte(a.evaluate(text).text)
}

// MaxName is the length, in bytes, at which the name of a user, group, tier or node is cut.
const MaxName = 255

// name makes a string of text without allocating for one that was seen before.
func (a *ad) name(text []byte) string {
	text = text[:min(len(text), MaxName)]
	name, seen := a.names[string(text)]
	if !seen {
		if a.names == nil || len(a.names) > 1<<16 {
			a.names = map[string]string{}
		}
		name = strings.ToValidUTF8(string(text), "?")
		a.names[string(text)] = name
	}
	return name
}

// lookup finds the text of any attribute. The last of several wins.
func (a *ad) lookup(name []byte) []byte {
	if which := wanted.find(name); which != unwanted {
		return a.values[which]
	}
	var found []byte
	for line := range bytes.Lines(a.text) {
		if other, value := cutAssignment(bytes.TrimSpace(line)); bytes.EqualFold(other, name) {
			found = value
		}
	}
	return found
}
