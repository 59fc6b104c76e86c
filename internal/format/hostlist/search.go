package hostlist

import (
	"regexp"
	"slices"
	"strings"
)

// Search is what somebody typed into a search field. All its words must be found, and one of its nodes.
type Search struct {
	words []string
	// nodes is nil if it names none.
	nodes *Matcher
}

// searchTerm keeps a range whole, with its spaces.
var searchTerm = regexp.MustCompile(`(\[[^\]]*\]|\S)+`)

// ParseSearch takes globs, ranges and lists as nodes, and also plain names if there are several. One alone is a word,
// so that it finds the reasons that mention it.
func (x *Index) ParseSearch(text string) (s Search, err error) {
	var patterns, names []string
	for _, term := range searchTerm.FindAllString(strings.ToLower(text), -1) {
		if term = strings.Trim(term, ","); strings.ContainsAny(term, "[*?,") {
			patterns = append(patterns, term)
		} else if _, err := x.Resolve(term); err == nil {
			names = append(names, term)
		} else {
			s.words = append(s.words, term)
		}
	}
	if len(patterns) == 0 && len(names) < 2 {
		s.words = append(s.words, names...)
		return s, nil
	}
	s.nodes, err = Compile(append(patterns, names...))
	return s, err
}

// Finds reports whether a node with some fields meets the search.
func (s Search) Finds(node string, fields ...string) bool {
	if s.nodes != nil && !s.nodes.Match(node) {
		return false
	}
	if len(s.words) == 0 {
		return true
	}
	text := strings.ToLower(node + "\n" + strings.Join(fields, "\n"))
	return !slices.ContainsFunc(s.words, func(word string) bool { return !strings.Contains(text, word) })
}
