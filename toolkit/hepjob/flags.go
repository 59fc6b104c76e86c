package hepjob

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// UsageError is a command line that is wrong, or that asks for what we cannot do.
type UsageError struct{ error }

func usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// arity says how many words a flag takes.
type arity int

const (
	none arity = iota
	one
	optional
	several // one or more, up to the next flag
)

// flag is one of HepJob's flags. Long ones have one dash too.
type flag struct {
	// names holds its spellings. The first is the key of its values.
	names string
	takes arity
	value string // names the value in the help
	help  string
	// refusal, if set, says why we cannot honour it.
	refusal string
}

func (f flag) key() string {
	key, _, _ := strings.Cut(f.names, " ")
	return key
}

// line is a parsed command line.
type line struct {
	values map[string][]string
	words  []string
}

func (l line) has(key string) bool { return l.values[key] != nil }

// text returns a flag's last value.
func (l line) text(key string) string {
	if values := l.values[key]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// number returns zero for a flag that is absent.
func (l line) number(key string, least int) (int, error) {
	if !l.has(key) {
		return 0, nil
	}
	n, err := strconv.ParseInt(l.text(key), 10, 32)
	switch {
	case err != nil:
		return 0, usagef("%s takes a whole number, not %q", key, l.text(key))
	case int(n) < least:
		return 0, usagef("%s must be %d or more, not %d", key, least, n)
	}
	return int(n), nil
}

// isFlag is false of a negative number, and of a quoted text such as "-f --use-ssl".
func isFlag(word string) bool {
	if len(word) < 2 || word[0] != '-' || strings.ContainsAny(word, " \t") {
		return false
	}
	return strings.Trim(word[1:], "0123456789.") != ""
}

func parse(flags []flag, args []string) (line, error) {
	l := line{values: map[string][]string{}}
	for len(args) > 0 {
		word := args[0]
		if args = args[1:]; !isFlag(word) {
			l.words = append(l.words, word)
			continue
		}
		name, attached, hasAttached := strings.Cut(word, "=")
		f, err := find(flags, name)
		if err != nil {
			return line{}, err
		}
		values := []string{attached}
		if !hasAttached {
			values = args[:f.count(args)]
			args = args[len(values):]
		}
		switch {
		case f.takes == none && hasAttached:
			return line{}, usagef("%s takes no value", name)
		case len(values) == 0 && (f.takes == one || f.takes == several):
			return line{}, usagef("%s needs a value: %s %s", name, name, f.value)
		}
		l.values[f.key()] = append(append([]string{}, l.values[f.key()]...), values...)
	}
	return l, nil
}

func find(flags []flag, name string) (flag, error) {
	i := slices.IndexFunc(flags, func(f flag) bool { return slices.Contains(strings.Fields(f.names), name) })
	switch {
	case i < 0:
		return flag{}, usagef("%s is not a flag that this site knows", name)
	case flags[i].refusal != "":
		return flag{}, usagef("%s is not supported here: %s", name, flags[i].refusal)
	}
	return flags[i], nil
}

// count returns how many of the words that follow the flag are its values.
func (f flag) count(words []string) int {
	n := slices.IndexFunc(words, isFlag)
	if n < 0 {
		n = len(words)
	}
	switch f.takes {
	case none:
		return 0
	case several:
		return n
	}
	return min(n, 1)
}
