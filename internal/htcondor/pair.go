package htcondor

import (
	"io"
	"strings"
)

// No tool evaluates an expression against two ads: condor_status reads -target and ignores it. So a
// job and a slot are joined in one ad, in which the job's attributes carry a prefix.
const jobPrefix = "gsjob_"

// side is one of the two ads of a match.
type side struct {
	prefix, otherPrefix string
	has                 func(name string) bool
}

func jobSide(job ad) side {
	return side{prefix: jobPrefix, has: func(name string) bool { return job[name] != "" }}
}

// rewrite makes one of the side's expressions mean the same in the joint ad.
func (s side) rewrite(expr string) string {
	var b strings.Builder
	scope, scoped := "", false
	for i := 0; i < len(expr); {
		end := tokenEnd(expr, i)
		token, word, next := expr[i:end], "", ""
		if isLetter(expr[i]) {
			word, next = strings.ToLower(token), expr[end:min(end+1, len(expr))]
		}
		switch {
		case word == "":
			b.WriteString(token)
		case scoped:
			b.WriteString(scope + token)
			scoped = false
		case word == "my" && next == ".":
			scope, scoped, end = s.prefix, true, end+1
		case word == "target" && next == ".":
			scope, scoped, end = s.otherPrefix, true, end+1
		case next == "(" || isKeyword(word) || i > 0 && expr[i-1] == '.':
			b.WriteString(token)
		case s.has(word):
			b.WriteString(s.prefix + token)
		case s.prefix == "" && definesName(expr[end:]), word == "currenttime":
			b.WriteString(token)
		default: // a bare name that an ad lacks is looked up in the other
			b.WriteString(s.otherPrefix + token)
		}
		i = end
	}
	return b.String()
}

// definesName reports whether the text after a name makes it a field of a nested ad.
func definesName(rest string) bool { return strings.HasPrefix(rest, " = ") }

// write writes one attribute as a line of the joint ad.
func (s side) write(b *strings.Builder, name, expr string) {
	b.WriteString(s.prefix + name + " = " + s.rewrite(expr) + "\n")
}

// jointAds joins each kind of slot with the job.
func (k *slotKinds) jointAds(job ad) io.Reader {
	var b strings.Builder
	for _, name := range k.names {
		expr := job[name]
		if expr == "" {
			continue
		}
		if name == "requiregpus" { // a GPU whose properties we do not know may do
			expr = "(" + expr + ") =!= false"
		}
		jobSide(job).write(&b, name, expr)
	}
	b.WriteString("\n")
	parts := make([]io.Reader, 0, 2*len(k.ads))
	for _, slot := range k.ads {
		parts = append(parts, strings.NewReader(slot), strings.NewReader(b.String()))
	}
	return io.MultiReader(parts...)
}
