package htcondor

import (
	"iter"
	"strings"
)

// Quote returns a one-line expression whose value is s, in the ClassAd syntax that HTCondor reads
// from command lines, config files, submit files and cron jobs. It does not shield $(MACROS) from
// the files that expand them. NUL, which no ClassAd can hold, is dropped, and a carriage return becomes a space.
func Quote(s string) string {
	s = strings.ReplaceAll(strings.ReplaceAll(s, "\x00", ""), "\r", " ")
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = quoteLine(line)
	}
	if len(lines) == 1 {
		return lines[0]
	}
	// The syntax has no escape for a line break.
	return `join(formatTime(0, "%n"), ` + strings.Join(lines, ", ") + ")"
}

// quoteLine relies on the syntax's only escape, \". A final backslash would take the closing quote with it.
func quoteLine(s string) string {
	s = strings.ReplaceAll(s, `"`, `\"`)
	if strings.HasSuffix(s, `\`) {
		return `substr("` + s + ` ", 0, -1)`
	}
	return `"` + s + `"`
}

// unquote returns the value of a string literal as HTCondor prints it, or "" for anything else.
func unquote(literal string) string {
	if len(literal) < 2 || literal[0] != '"' || literal[len(literal)-1] != '"' {
		return ""
	}
	return strings.ReplaceAll(literal[1:len(literal)-1], `\"`, `"`)
}

// member is the condition that expr equals one of the literals.
func member(expr string, literals []string) string {
	return "member(" + expr + ", {" + strings.Join(literals, ",") + "})"
}

// ad is a ClassAd: the expressions by their names in lower case.
type ad map[string]string

// parseAds reads the output of -long.
func parseAds(text string) []ad {
	var ads []ad
	var current ad
	for line := range strings.Lines(text) {
		name, expr, found := strings.Cut(strings.TrimSuffix(line, "\n"), " = ")
		if !found {
			current = nil
			continue
		}
		if current == nil {
			current = ad{}
			ads = append(ads, current)
		}
		current[strings.ToLower(name)] = expr
	}
	return ads
}

// references yields, in lower case, every name in expr that may be an attribute of either side of a match.
func references(expr string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := 0; i < len(expr); {
			end := tokenEnd(expr, i)
			isCall := end < len(expr) && expr[end] == '('
			if isLetter(expr[i]) && !isCall {
				if word := strings.ToLower(expr[i:end]); !isKeyword(word) && !yield(word) {
					return
				}
			}
			i = end
		}
	}
}

// tokenEnd returns the end of the string, word, number or other byte that begins at i.
func tokenEnd(expr string, i int) int {
	switch c := expr[i]; {
	case c == '"':
		for i++; i < len(expr); i++ {
			if expr[i] == '"' && expr[i-1] != '\\' {
				return i + 1
			}
		}
		return i
	case isLetter(c) || isDigit(c):
		for i < len(expr) && (isLetter(expr[i]) || isDigit(expr[i])) {
			i++
		}
		return i
	}
	return i + 1
}

func isLetter(c byte) bool { return c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }

func isKeyword(word string) bool {
	switch word {
	case "my", "target", "true", "false", "undefined", "error", "is", "isnt", "parent", "self", "root", "toplevel":
		return true
	}
	return false
}
