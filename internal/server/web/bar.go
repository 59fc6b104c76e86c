package web

import (
	"fmt"
	"html"
	"html/template"
	"strings"

	"groupshare/internal/pool"
)

// segment is one part of a bar. Its class gives the colour.
type segment struct {
	class, label string
	value        float64
}

// bar draws segments side by side, on a scale that ends at whole. It is SVG because the
// content security policy allows no style attribute.
func bar(whole float64, segments ...segment) template.HTML {
	var rects, labels []string
	x := 0.0
	for _, s := range segments {
		if s.value <= 0 || whole <= 0 {
			continue
		}
		width := 100 * s.value / whole
		rects = append(rects, fmt.Sprintf(`<rect class="%s" x="%.2f%%" width="%.2f%%" height="100%%"/>`, s.class, x, width))
		labels = append(labels, number(s.value)+" "+s.label)
		x += width
	}
	if len(labels) == 0 {
		labels = []string{"none"}
	}
	return template.HTML(`<svg class="bar" role="img"><title>` + html.EscapeString(strings.Join(labels, ", ")) + `</title>` + strings.Join(rects, "") + `</svg>`)
}

// usage adds to the figures of a group, or of the pool, what the pages derive from them.
type usage struct{ pool.Usage }

// Healthy counts the cores that a ratio is a share of.
func (u usage) Healthy() int { return u.Reserved + u.Shared }

// NodesBar divides the owned cores by use. Guests are drawn as lent by a group, and as borrowed in the pool.
func (u usage) NodesBar(guests string) template.HTML {
	return bar(float64(u.Owned), segment{"own", "own use", float64(u.OwnUse)}, segment{guests, guests, float64(u.Lent)},
		segment{"no-group", "used by jobs with no group", float64(u.NoGroupUse)}, segment{"idle", "idle", float64(u.Idle())}, segment{"off", "out", float64(u.Out())})
}

// WorkBar divides the group's running and waiting cores, on a scale that all groups share.
func (u usage) WorkBar(scale int) template.HTML {
	return bar(float64(scale), segment{"own", "on its own nodes", float64(u.OwnUse)},
		segment{"no-group", "on other nodes, and not borrowed", float64(u.Running - u.OwnUse - u.Borrowed)},
		segment{"borrowed", "borrowed", float64(u.Borrowed)}, segment{"waiting", "waiting", float64(u.Waiting)})
}

// ModesBar divides the owned cores by mode.
func (u usage) ModesBar() template.HTML {
	return bar(float64(u.Owned), segment{"own", "guaranteed", float64(u.Guaranteed)},
		segment{"kept", "kept", float64(u.Kept())}, segment{"recalled", "recalled", float64(u.Recalled)},
		segment{"returned", "returned", float64(u.Returned)},
		segment{"lent", "shared", float64(u.Shared)}, segment{"off", "out", float64(u.Unavailable)})
}

// Kept counts the reserved cores that are not guaranteed, recalled or returned.
func (u usage) Kept() int { return u.Reserved - u.Guaranteed - u.Recalled - u.Returned }
