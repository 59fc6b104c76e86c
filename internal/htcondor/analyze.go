package htcondor

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// mostClauses bounds how many parts of a job's Requirements are tried one by one.
const mostClauses = 50

// Analysis says on which nodes a job could run if they were empty and had no directive.
type Analysis struct {
	// Wanted holds the nodes that meet its Requirements and are large enough.
	// Suited holds those of them that the site's own START lets it use.
	Wanted, Suited map[string]bool
	// Unmet lists the parts of its Requirements that no node meets.
	Unmet []string
	// NotYet takes those of them that depend on the time.
	NotYet []string
	// TooLarge says that no node has all the resources that it asks for.
	TooLarge bool
	// DiskMB is the disk space that it asks for.
	DiskMB int
}

// Analyze matches one job against every node.
func (t *Tools) Analyze(ctx context.Context, schedd Schedd, id JobID) (Analysis, error) {
	jobs, err := t.jobAds(ctx, schedd, []JobID{id})
	if err != nil {
		return Analysis{}, err
	}
	job := jobs[id]
	if job == nil {
		return Analysis{}, fmt.Errorf("job %v has left the queue", id)
	}
	t.matcher.judging.Lock()
	defer t.matcher.judging.Unlock()
	slots, err := t.slotsFor(ctx, t.matcher.currentEra(t.now()), jobs)
	if err != nil || len(slots.nodes) == 0 {
		return Analysis{}, err
	}

	clauses := conjuncts(job["requirements"])
	clauses = clauses[:min(len(clauses), mostClauses)]
	wanted := jobAccepts + " && " + slotHolds
	answers, err := t.evaluate(ctx, slots, job, append([]string{wanted, wanted + " && " + siteAccepts, slotHolds}, clauses...)...)
	if err != nil {
		return Analysis{}, err
	}
	a := Analysis{Wanted: slots.named(answers[0]), Suited: slots.named(answers[1]), TooLarge: !slices.Contains(answers[2], true)}
	for i, clause := range clauses {
		switch {
		case slices.Contains(answers[3+i], true):
		case dependsOnTime(clause):
			a.NotYet = append(a.NotYet, clause)
		default:
			a.Unmet = append(a.Unmet, clause)
		}
	}
	if kb, err := strconv.Atoi(job["requestdisk"]); err == nil {
		a.DiskMB = kb / 1024
	}
	return a, nil
}

func dependsOnTime(expr string) bool {
	for i := 0; i < len(expr); i = tokenEnd(expr, i) {
		if token := expr[i:tokenEnd(expr, i)]; strings.EqualFold(token, "CurrentTime") || strings.EqualFold(token, "time") && strings.HasPrefix(expr[i+len(token):], "(") {
			return true
		}
	}
	return false
}

// conjuncts splits an expression into the parts that && joins.
func conjuncts(expr string) []string {
	expr = strings.TrimSpace(expr)
	var parts []string
	depth, begin, enclosed := 0, 0, strings.HasPrefix(expr, "(")
	for i := 0; i < len(expr); i = tokenEnd(expr, i) {
		switch c := expr[i]; {
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth--
			enclosed = enclosed && (depth > 0 || i == len(expr)-1)
		case depth > 0:
		case strings.HasPrefix(expr[i:], "||") || strings.HasPrefix(expr[i:], " ? "): // these bind less tightly
			return []string{expr}
		case i >= begin && strings.HasPrefix(expr[i:], "&&"):
			parts, begin = append(parts, conjuncts(expr[begin:i])...), i+2
		}
	}
	switch {
	case begin > 0:
		return append(parts, conjuncts(expr[begin:])...)
	case expr == "":
		return nil
	case enclosed && depth == 0:
		return conjuncts(expr[1 : len(expr)-1])
	}
	return []string{expr}
}
