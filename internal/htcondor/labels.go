package htcondor

import (
	"context"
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
