package hostlist

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxAlike bounds the globs, and the names of one host, because Overlaps compares each of them with every other.
const maxAlike = 2000

// Matcher tells which of some patterns a node matches. A nil one matches nothing.
type Matcher struct {
	names map[string][]entry // by host
	globs map[string][]entry // by the text before the host's first wildcard
	// prefixLengths holds the lengths of the keys of globs, so that a look-up tries only those.
	prefixLengths []int
	entries       []entry
	globCount     int
}

// entry is one name or glob, and the index of the pattern that it came from.
type entry struct {
	host, domain string
	pattern      int
}

func (e entry) String() string { return strings.TrimSuffix(e.host+"."+e.domain, ".") }

// Compile makes a matcher of names, globs and ranges.
func Compile(patterns []string) (*Matcher, error) {
	m := &Matcher{names: map[string][]entry{}, globs: map[string][]entry{}}
	for i, pattern := range patterns {
		names, err := Expand(pattern)
		if err != nil {
			return nil, err
		}
		if len(m.entries)+len(names) > MaxNames {
			return nil, errTooMany
		}
		for _, name := range names {
			host, domain := split(name)
			if err := m.add(entry{host, domain, i}); err != nil {
				return nil, err
			}
		}
	}
	return m, nil
}

func (m *Matcher) add(e entry) error {
	m.entries = append(m.entries, e)
	n := strings.IndexAny(e.host, "*?")
	if n < 0 {
		if m.names[e.host] = append(m.names[e.host], e); len(m.names[e.host]) > maxAlike {
			return fmt.Errorf("the host name %s occurs more than %d times", e.host, maxAlike)
		}
		return nil
	}
	if m.globCount++; m.globCount > maxAlike {
		return fmt.Errorf("there are more than %d globs", maxAlike)
	}
	m.globs[e.host[:n]] = append(m.globs[e.host[:n]], e)
	if !slices.Contains(m.prefixLengths, n) {
		m.prefixLengths = append(m.prefixLengths, n)
	}
	return nil
}

// Match reports whether node matches any pattern.
func (m *Matcher) Match(node string) bool {
	_, found := m.Find(node)
	return found
}

// Find returns the index of the first pattern that node matches. A node with no domain also
// matches its own name in a domain, if the patterns hold that name in only one.
func (m *Matcher) Find(node string) (pattern int, found bool) {
	if m == nil {
		return 0, false
	}
	host, domain := split(Normalize(node))
	for e := range m.candidates(host) {
		if (!found || e.pattern < pattern) && MatchGlob(e.host, host) && (e.domain == "" || MatchGlob(e.domain, domain)) {
			pattern, found = e.pattern, true
		}
	}
	if same := m.names[host]; !found && domain == "" && len(same) > 0 {
		return same[0].pattern, !slices.ContainsFunc(same, func(e entry) bool { return e.domain != same[0].domain })
	}
	return pattern, found
}

// Meets reports whether some node could match both a pattern of m and one name or glob.
func (m *Matcher) Meets(name string) bool {
	host, domain := split(name)
	others := slices.Values(m.entries)
	if !IsGlob(host) {
		others = m.candidates(host)
	}
	for e := range others {
		if e.overlaps(entry{host: host, domain: domain}) {
			return true
		}
	}
	return false
}

// candidates yields the entries that are named host, and the globs whose fixed start begins host.
func (m *Matcher) candidates(host string) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for _, e := range m.names[host] {
			if !yield(e) {
				return
			}
		}
		for _, n := range m.prefixLengths {
			if n > len(host) {
				continue
			}
			for _, e := range m.globs[host[:n]] {
				if !yield(e) {
					return
				}
			}
		}
	}
}

// Overlap is two patterns, by index, that one node could match. First is less than Second.
type Overlap struct {
	First, Second int
	// Name is the name, or else the glob, that they share.
	Name string
}

// Overlaps finds the patterns that share a node with a rival. It yields each pair once.
func (m *Matcher) Overlaps(rivals func(a, b int) bool) iter.Seq[Overlap] {
	return func(yield func(Overlap) bool) {
		seen := map[[2]int]bool{}
		// Of two entries that overlap, the fixed start of one begins the other, so one finds the other.
		// Names go first, so that an overlap is shown by a name where there is one.
		for _, a := range slices.SortedStableFunc(slices.Values(m.entries), namesFirst) {
			for b := range m.candidates(a.host) {
				pair := [2]int{min(a.pattern, b.pattern), max(a.pattern, b.pattern)}
				if !rivals(a.pattern, b.pattern) || seen[pair] || !a.overlaps(b) {
					continue
				}
				seen[pair] = true
				if !yield(Overlap{pair[0], pair[1], a.String()}) {
					return
				}
			}
		}
	}
}

func namesFirst(a, b entry) int {
	return min(1, strings.IndexAny(a.host, "*?")+1) - min(1, strings.IndexAny(b.host, "*?")+1)
}

func (e entry) overlaps(o entry) bool {
	return globsMeet(e.host, o.host) && (e.domain == "" || o.domain == "" || globsMeet(e.domain, o.domain))
}

// MatchGlob matches * and ? alone. Unlike in path.Match, a * spans slashes, and brackets stand for themselves.
// It backtracks only to the last star, which keeps it quadratic at worst.
func MatchGlob(glob, text string) bool {
	g, t, star, resume := 0, 0, -1, 0
	for t < len(text) {
		switch {
		case g < len(glob) && glob[g] == '*':
			star, resume = g, t
			g++
		case g < len(glob) && glob[g] == '?':
			_, size := utf8.DecodeRuneInString(text[t:])
			g, t = g+1, t+size
		case g < len(glob) && glob[g] == text[t]:
			g, t = g+1, t+1
		case star >= 0:
			_, size := utf8.DecodeRuneInString(text[resume:])
			resume += size
			g, t = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(glob[g:], "*") == ""
}

// globsMeet reports whether some text matches both a and b.
func globsMeet(a, b string) bool {
	if !IsGlob(a) {
		return MatchGlob(b, a)
	}
	// meet[j] says whether a[i:] and b[j:] meet; below holds the same for a[i+1:].
	meet, below := make([]bool, len(b)+1), make([]bool, len(b)+1)
	for i := len(a); i >= 0; i-- {
		for j := len(b); j >= 0; j-- {
			moreA, moreB := i < len(a), j < len(b)
			switch {
			case moreA && a[i] == '*' || moreB && b[j] == '*':
				meet[j] = moreA && below[j] || moreB && meet[j+1]
			case moreA && moreB:
				meet[j] = (a[i] == b[j] || a[i] == '?' || b[j] == '?') && below[j+1]
			default:
				meet[j] = !moreA && !moreB
			}
		}
		meet, below = below, meet
	}
	return below[0]
}
