package conf

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"groupshare/internal/format/prose"
	"groupshare/internal/format/tomlfile"
)

// A guarantee that is no list is a number and its unit. Nine digits keep sums of cores far from overflowing.
var guaranteeText = regexp.MustCompile(`^\+?([0-9]{1,9}) ?(%|(?:node|core|cpu|gpu)s?|)$`)

func parseGuarantee(value any) (Guarantee, error) {
	if list, isList := value.([]any); isList {
		var g Guarantee
		for _, each := range list {
			node, ok := each.(string)
			if !ok {
				return g, fmt.Errorf("found %s in the list, want nodes' names in quotes", tomlfile.Describe(each))
			}
			g.Nodes = append(g.Nodes, node)
		}
		return g, nil
	}
	if parts := guaranteeText.FindStringSubmatch(strings.Join(strings.Fields(strings.ToLower(fmt.Sprint(value))), " ")); parts != nil {
		n, _ := strconv.Atoi(parts[1]) // it is a few digits
		switch unit := strings.TrimSuffix(parts[2], "s"); {
		case unit == "" || unit == "node":
			return Guarantee{Count: n}, nil
		case unit == "core" || unit == "cpu":
			return Guarantee{Cores: n}, nil
		case unit == "gpu":
			return Guarantee{GPUs: n}, nil
		case n <= 100:
			return Guarantee{Percent: n}, nil
		}
	}
	return Guarantee{}, fmt.Errorf(`found %s, want a share from "0%%" to "100%%", an amount such as "64 cores" or "2 gpus", a count of nodes, or a list of nodes`, tomlfile.Describe(value))
}

// String writes the guarantee for a reader, as in "20%", "64 cores", "2 nodes" or "bws[001-024]".
func (g Guarantee) String() string {
	switch {
	case len(g.Nodes) > 0:
		return strings.Join(g.Nodes, ",")
	case g.Percent > 0:
		return fmt.Sprintf("%d%%", g.Percent)
	case g.Cores > 0:
		return prose.Count(g.Cores, "core")
	case g.GPUs > 0:
		return prose.Count(g.GPUs, "GPU")
	}
	return prose.Count(g.Count, "node")
}
