package htcondor

import (
	"bytes"
	"context"
	"regexp"
	"strings"
)

// Labels reads one attribute of every node on which it is text. If a node's slots differ, the same one always wins.
func (t *Tools) Labels(ctx context.Context, attribute string) (map[string]string, error) {
	labels := map[string]string{}
	err := t.query(ctx, status("-constraint", headSlot), columns("toLower(Machine)", attribute), func(r *row) {
		if node, label := r.text(), strings.TrimSpace(r.name()); label > labels[node] {
			labels[node] = label
		}
	})
	return labels, err
}

// Words reads, by attribute and then by node, every value that is a single word of text.
func (t *Tools) Words(ctx context.Context) (map[string]map[string]string, error) {
	c := status("-long", "-constraint", headSlot)
	out, err := t.Run(ctx, nil, c.tool, c.args...)
	words := map[string]map[string]string{}
	for text := range bytes.SplitSeq(out, []byte("\n\n")) {
		node := ""
		values := map[string]string{}
		for _, found := range wordAttribute.FindAllSubmatch(text, -1) {
			if values[string(found[1])] = string(found[2]); string(found[1]) == "Machine" {
				node = strings.ToLower(string(found[2]))
			}
		}
		for attribute, value := range values {
			if words[attribute] == nil {
				words[attribute] = map[string]string{}
			}
			words[attribute][node] = value
		}
	}
	return words, err
}

var wordAttribute = regexp.MustCompile(`(?m)^(\w+) = "([\w.-]+)"$`)
