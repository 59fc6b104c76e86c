package server

import (
	"regexp"
	"slices"
	"strings"

	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
)

// search is what somebody typed into a search field. All its words must be found, and one of its nodes.
type search struct {
	words []string
	// nodes is nil if it names none.
	nodes *hostlist.Matcher
}

// searchTerm keeps a range whole, with its spaces.
var searchTerm = regexp.MustCompile(`(\[[^\]]*\]|\S)+`)

// parseSearch takes globs, ranges and lists as nodes, and also plain names if there are several. One alone is a word,
// so that it finds the reasons that mention it.
func parseSearch(text string, known *hostlist.Index) (s search, err error) {
	var patterns, names []string
	for _, term := range searchTerm.FindAllString(strings.ToLower(text), -1) {
		if term = strings.Trim(term, ","); strings.ContainsAny(term, "[*?,") {
			patterns = append(patterns, term)
		} else if _, err := known.Resolve(term); err == nil {
			names = append(names, term)
		} else {
			s.words = append(s.words, term)
		}
	}
	if len(patterns) == 0 && len(names) < 2 {
		s.words = append(s.words, names...)
		return s, nil
	}
	if s.nodes, err = hostlist.Compile(append(patterns, names...)); err != nil {
		return s, api.Invalidf("%v", err)
	}
	return s, nil
}

func (s search) finds(node string, fields ...string) bool {
	if s.nodes != nil && !s.nodes.Match(node) {
		return false
	}
	if len(s.words) == 0 {
		return true
	}
	text := strings.ToLower(node + "\n" + strings.Join(fields, "\n"))
	return !slices.ContainsFunc(s.words, func(word string) bool { return !strings.Contains(text, word) })
}

func (s search) findsNode(n api.Node) bool {
	planned := ""
	if n.Directive.FinishBy != 0 {
		planned = "planned maintenance"
	}
	return s.finds(n.Name, n.Owner, n.Class, string(n.Mode), n.State(), n.Role, n.Reason, string(n.Trouble), planned)
}

// nodeIndex knows the nodes of the last cycle, if there was one.
func (s *Server) nodeIndex() *hostlist.Index {
	if c, _ := s.lastCycle(); c != nil {
		return c.Index
	}
	return hostlist.NewIndex(nil)
}
