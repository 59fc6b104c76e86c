// Package prose shapes the plain text of messages and mails.
package prose

import (
	"strconv"
	"strings"
)

// Count writes a number with its noun, as in "1 core", "2 cores" and "2 classes".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Wrap breaks a paragraph into lines that suit a mail or a terminal.
func Wrap(paragraph string) string {
	const width = 76
	var lines []string
	for word := range strings.FieldsSeq(paragraph) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(word) < width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n")
}
