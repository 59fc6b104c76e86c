// Package hostlist reads, matches and abbreviates lists of node names.
//
// A pattern is a name, a glob with * and ?, or either with ranges such as "bws[001-120,130]".
// Case never matters. A pattern with no domain matches in every domain.
package hostlist

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// MaxNames is the most that one list may expand to.
const MaxNames = 100_000

const (
	maxNameLength = 253
	maxDigits     = 9
)

var errTooMany = fmt.Errorf("it stands for more than %d names", MaxNames)

// Expand returns, in lower case, the names that a pattern stands for. Commas and spaces outside
// brackets separate several patterns. Globs are kept as they are.
func Expand(pattern string) ([]string, error) {
	var names []string
	for _, one := range splitList(strings.ToLower(pattern)) {
		more, err := expandOne(strings.TrimSuffix(one, "."), MaxNames-len(names))
		if err != nil {
			return nil, fmt.Errorf("%.80q: %w", pattern, err)
		}
		names = append(names, more...)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%.80q names no node", pattern)
	}
	return names, nil
}

// IsGlob reports whether a pattern holds a wildcard.
func IsGlob(pattern string) bool { return strings.ContainsAny(pattern, "*?") }

func splitList(list string) []string {
	inside := false
	return strings.FieldsFunc(list, func(r rune) bool {
		inside = r == '[' || inside && r != ']'
		return !inside && strings.ContainsRune(", \t\r\n", r)
	})
}

func expandOne(pattern string, room int) ([]string, error) {
	if room == 0 {
		return nil, errTooMany
	}
	names := []string{""}
	for pattern != "" {
		text, rest, ranged := strings.Cut(pattern, "[")
		if i := strings.IndexFunc(text, notInName); i >= 0 {
			return nil, fmt.Errorf("%.1q cannot be in a node's name", text[i:])
		}
		numbers := []string{""}
		if ranged {
			ranges, after, closed := strings.Cut(rest, "]")
			if !closed {
				return nil, errors.New("a [ is not closed")
			}
			var err error
			if numbers, err = expandRanges(ranges, room/len(names)); err != nil {
				return nil, err
			}
			rest = after
		}
		longer := make([]string, 0, len(names)*len(numbers))
		for _, name := range names {
			for _, number := range numbers {
				if len(name)+len(text)+len(number) > maxNameLength {
					return nil, fmt.Errorf("a name has at most %d characters", maxNameLength)
				}
				longer = append(longer, name+text+number)
			}
		}
		names, pattern = longer, rest
	}
	if slices.Contains(strings.Split(names[0], "."), "") {
		return nil, errors.New("a name has text on both sides of each dot")
	}
	return names, nil
}

func notInName(r rune) bool {
	return (r < 'a' || r > 'z') && (r < '0' || r > '9') && !strings.ContainsRune("-_.*?", r)
}

// expandRanges expands "001-003,010". Numbers are as wide as the first of their range.
func expandRanges(ranges string, room int) ([]string, error) {
	var numbers []string
	for each := range strings.SplitSeq(ranges, ",") {
		first, last, isRange := strings.Cut(each, "-")
		if !isRange {
			last = first
		}
		first, last = strings.TrimSpace(first), strings.TrimSpace(last)
		from, fromOK := number(first)
		to, toOK := number(last)
		switch {
		case !fromOK || !toOK:
			return nil, fmt.Errorf("%.20q is neither a number nor a range such as 001-120", each)
		case from > to:
			return nil, fmt.Errorf("the range %s runs backwards", each)
		case pad(to, len(first)) != last:
			return nil, fmt.Errorf("the ends of the range %s are padded differently", each)
		case to-from >= room-len(numbers):
			return nil, errTooMany
		}
		for n := from; n <= to; n++ {
			numbers = append(numbers, pad(n, len(first)))
		}
	}
	return numbers, nil
}

func number(digits string) (int, bool) {
	n, err := strconv.ParseUint(digits, 10, 31)
	return int(n), err == nil && len(digits) <= maxDigits
}

func pad(n, width int) string {
	digits := strconv.Itoa(n)
	return strings.Repeat("0", max(0, width-len(digits))) + digits
}

// Compress abbreviates names for display, as in "bws[001-003,007],gpu1". Expand undoes it.
func Compress(names []string) string {
	type frame struct{ before, after string }
	families := map[frame][]string{}
	var parts []string
	for _, name := range names {
		host, _ := split(name)
		end := strings.LastIndexAny(host, "0123456789") + 1
		start := len(strings.TrimRight(host[:end], "0123456789"))
		if _, ok := number(name[start:end]); !ok {
			parts = append(parts, name)
			continue
		}
		f := frame{name[:start], name[end:]}
		families[f] = append(families[f], name[start:end])
	}
	for f, numbers := range families {
		ranges := compressNumbers(numbers)
		if strings.ContainsAny(ranges, ",-") {
			ranges = "[" + ranges + "]"
		}
		parts = append(parts, f.before+ranges+f.after)
	}
	slices.Sort(parts)
	return strings.Join(slices.Compact(parts), ",")
}

func compressNumbers(numbers []string) string {
	slices.SortFunc(numbers, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	numbers = slices.Compact(numbers)
	var ranges []string
	for len(numbers) > 0 {
		from, _ := number(numbers[0])
		run := 1
		for run < len(numbers) && numbers[run] == pad(from+run, len(numbers[0])) {
			run++
		}
		if run == 1 {
			ranges = append(ranges, numbers[0])
		} else {
			ranges = append(ranges, numbers[0]+"-"+numbers[run-1])
		}
		numbers = numbers[run:]
	}
	return strings.Join(ranges, ",")
}

// Abbreviate names nodes within one line.
func Abbreviate(names []string) string {
	const longest = 120
	list := Compress(names)
	if len(list) <= longest {
		return list
	}
	return fmt.Sprintf("%d nodes (%s…)", len(names), strings.ToValidUTF8(list[:longest], ""))
}
