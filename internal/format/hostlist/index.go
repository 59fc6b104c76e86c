package hostlist

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
)

// The ways in which a name fails to resolve.
var (
	ErrUnknown   = errors.New("no such node")
	ErrAmbiguous = errors.New("ambiguous node name")
)

// Normalize puts a name in lower case and drops a slot ("slot1@"), a port and a final dot.
func Normalize(name string) string {
	name = strings.TrimSpace(name[strings.LastIndexByte(name, '@')+1:])
	if strings.Contains(name, ":") {
		if host, _, err := net.SplitHostPort(name); err == nil {
			name = host
		}
	}
	return strings.ToLower(strings.TrimSuffix(name, "."))
}

// Short returns a name without its domain.
func Short(name string) string {
	host, _ := split(name)
	return host
}

// split parts a name at its first dot. An IP address has no domain.
func split(name string) (host, domain string) {
	host, domain, _ = strings.Cut(name, ".")
	if host != "" && strings.Trim(host, "0123456789") == "" && strings.Trim(domain, "0123456789.*?") == "" {
		return name, ""
	}
	return host, domain
}

// Index resolves names, as people and monitors write them, against the known nodes.
type Index struct {
	nodes  []string
	byHost map[string][]string
}

// NewIndex indexes the known nodes.
func NewIndex(nodes []string) *Index {
	x := &Index{nodes: slices.Compact(slices.Sorted(slices.Values(nodes))), byHost: make(map[string][]string, len(nodes))}
	for _, node := range x.nodes {
		host := Short(Normalize(node))
		x.byHost[host] = append(x.byHost[host], node)
	}
	return x
}

// Resolve returns the known node that name stands for, without regard to case, port or, where only one
// node has that host name, domain. It fails with ErrUnknown or ErrAmbiguous.
func (x *Index) Resolve(name string) (string, error) {
	normal := Normalize(name)
	same := x.byHost[Short(normal)]
	for _, node := range same {
		if Normalize(node) == normal {
			return node, nil
		}
	}
	switch len(same) {
	case 0:
		return "", fmt.Errorf("%w: %.80q", ErrUnknown, name)
	case 1:
		return same[0], nil
	}
	return "", fmt.Errorf("%w: %.80q could be %s", ErrAmbiguous, name, strings.Join(same, " or "))
}

// Select returns, sorted, the known nodes that patterns stand for. Every name must resolve,
// and every glob must match some node.
func (x *Index) Select(patterns ...string) ([]string, error) {
	var nodes []string
	for _, pattern := range patterns {
		if node, err := x.Resolve(pattern); err == nil && !strings.ContainsAny(pattern, ", \t\r\n[*?") {
			nodes = append(nodes, node) // this way a name may carry a port or a slot
			continue
		}
		names, err := Expand(pattern)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			more, err := x.selectOne(name)
			if err != nil {
				return nil, err
			}
			nodes = append(nodes, more...)
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes), nil
}

func (x *Index) selectOne(name string) ([]string, error) {
	if !IsGlob(name) {
		node, err := x.Resolve(name)
		return []string{node}, err
	}
	glob, err := Compile([]string{name})
	if err != nil {
		return nil, err
	}
	nodes := slices.DeleteFunc(slices.Clone(x.nodes), func(node string) bool { return !glob.Match(node) })
	if len(nodes) == 0 {
		return nil, fmt.Errorf("%w: nothing matches %q", ErrUnknown, name)
	}
	return nodes, nil
}
