package tomlfile

import (
	"strconv"

	"github.com/pelletier/go-toml/v2/unstable"
)

// maxPath stops the walk, whose paths would take room by the square of the nesting. No real key is as long.
const maxPath = 1000

// locator finds the offset at which each key and array element first appears.
type locator struct {
	offsets map[string]int
	// tables counts the [[tables]] seen so far of each array.
	tables map[string]int
}

// locate takes valid TOML.
func locate(data []byte) map[string]int {
	l := locator{offsets: map[string]int{}, tables: map[string]int{}}
	var parser unstable.Parser
	parser.Reset(data)
	table := ""
	for parser.NextExpression() {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			l.value(l.key(table, node), node.Value())
		} else {
			table = l.key("", node)
		}
	}
	return l.offsets
}

// key notes each part of a node's dotted key, and returns the whole.
func (l *locator) key(path string, node *unstable.Node) string {
	for parts := node.Key(); parts.Next() && len(path) < maxPath; {
		part := parts.Node()
		path = join(path, string(part.Data))
		l.note(path, part)
		if node.Kind == unstable.ArrayTable && parts.IsLast() {
			l.tables[path]++
		}
		if n := l.tables[path]; n > 0 {
			path = Element(path, n-1)
			l.note(path, part)
		}
	}
	return path
}

func (l *locator) value(path string, node *unstable.Node) {
	children := node.Children()
	for i := 0; children.Next() && len(path) < maxPath; i++ {
		child := children.Node()
		if node.Kind == unstable.InlineTable {
			l.value(l.key(path, child), child.Value())
			continue
		}
		l.note(Element(path, i), child)
		l.value(Element(path, i), child)
	}
}

func (l *locator) note(path string, node *unstable.Node) {
	if _, seen := l.offsets[path]; !seen && node.Raw.Length > 0 {
		l.offsets[path] = int(node.Raw.Offset)
	}
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

// Element returns the key of a list's element, as in "tiers[0]".
func Element(key string, i int) string { return key + "[" + strconv.Itoa(i) + "]" }
