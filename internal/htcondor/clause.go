package htcondor

import (
	"regexp"
	"slices"
	"strings"
)

// Clause is an expression of a site's own policy, or one of the parts that && joins in its START.
type Clause struct {
	Text string
	// Comparisons holds the words with which it compares what says whose a job is.
	Comparisons []Comparison
	// Unknown lists, in lower case, the attributes of a job that it needs and that an ordinary job may not have.
	Unknown []string
}

// Comparison is a word that a clause looks for in a job, such as "cms" in AcctGroup.
type Comparison struct {
	Word string
	// User says that the word is a user's name, and not a group's. Negated says that it is sought by != or the like.
	User, Negated bool
}

var (
	userAttribute  = regexp.MustCompile(`^(remote)?(owner|user)$|^(acctgroup|os)user$`)
	groupAttribute = regexp.MustCompile(`group|account|owner|experiment|project|team|^vo|voname|fqan`)
	// wordInText finds the names in a list or a pattern, each with the domain that may follow it.
	wordInText = regexp.MustCompile(`(?:\\\w)*(\w[\w.-]*[A-Za-z0-9])(?:@[\w.-]*)?`)
)

// NamesGroups reports whether an attribute, by its name, may say whose a job or a node is.
func NamesGroups(attribute string) bool {
	return groupAttribute.MatchString(strings.ToLower(attribute))
}

// ReadClause finds what an expression asks of a job.
func ReadClause(expr string) Clause {
	c := Clause{Text: expr}
	for _, term := range terms(expr) {
		names := slices.Collect(references(term))
		user := slices.ContainsFunc(names, userAttribute.MatchString)
		if user || slices.ContainsFunc(names, groupAttribute.MatchString) {
			c.Comparisons = append(c.Comparisons, comparisons(term, user)...)
		}
		for _, name := range names {
			if _, known := ordinaryJob[name]; !known && name != "currenttime" && !slices.Contains(c.Unknown, name) {
				c.Unknown = append(c.Unknown, name)
			}
		}
	}
	return c
}

// terms cuts an expression at every && and ||.
func terms(expr string) (parts []string) {
	begin := 0
	for i := 0; i < len(expr); i = tokenEnd(expr, i) {
		if i >= begin && (strings.HasPrefix(expr[i:], "&&") || strings.HasPrefix(expr[i:], "||")) {
			parts, begin = append(parts, expr[begin:i]), i+2
		}
	}
	return append(parts, expr[begin:])
}

func comparisons(term string, user bool) (found []Comparison) {
	negated := false
	for i := 0; i < len(term); i = tokenEnd(term, i) {
		token := term[i:tokenEnd(term, i)]
		negated = negated || token == "!" || strings.EqualFold(token, "isnt")
		for _, word := range wordInText.FindAllStringSubmatch(unquote(token), -1) {
			found = append(found, Comparison{Word: word[1], User: user})
		}
	}
	for i := range found {
		found[i].Negated = negated
	}
	return found
}

// longestInlined stops attributes that name each other many times from filling the memory.
const longestInlined = 1 << 16

// inline puts in the place of each of a slot's attributes what own gives for it, so that only the job's are left.
func inline(expr string, own func(name string) string) string {
	for range mostRounds {
		var b strings.Builder
		scope := ""
		for i := 0; i < len(expr) && b.Len() < longestInlined; i = tokenEnd(expr, i) {
			end := tokenEnd(expr, i)
			token, next := expr[i:end], expr[end:min(end+1, len(expr))]
			switch word := strings.ToLower(token); {
			case next == "." && (word == "my" || word == "target"):
				scope = word
			case token == ".":
			case isLetter(token[0]) && next != "(" && scope != "target" && own(word) != "":
				token, scope = "("+own(word)+")", ""
			case scope == "my":
				token, scope = "undefined", ""
			default:
				scope = ""
			}
			b.WriteString(token)
		}
		if b.String() == expr {
			break
		}
		expr = b.String()
	}
	return expr
}
