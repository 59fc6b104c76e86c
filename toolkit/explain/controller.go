package explain

import (
	"context"
	"fmt"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/when"
)

// patience is how long a user waits for what the controller can add.
const patience = 5 * time.Second

// View is what only the controller knows.
type View struct {
	nodes  map[string]api.Node
	groups []api.GroupStatus
}

// Consult asks the controller.
func Consult(ctx context.Context, conn api.Conn) (*View, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	status, err := api.GetStatus.Call(ctx, conn, api.None{})
	if err != nil {
		return nil, err
	}
	list, err := api.ListNodes.Call(ctx, conn, api.NodeQuery{})
	if err != nil {
		return nil, err
	}
	v := &View{nodes: make(map[string]api.Node, len(list.Nodes)), groups: status.Groups}
	for _, n := range list.Nodes {
		v.nodes[n.Name] = n
	}
	return v, nil
}

// Nodes says why nodes have their modes, with one example for each role.
func (v *View) Nodes(names []string) []string {
	var examples []api.Node
	count := map[string]int{}
	for _, name := range names {
		if n, known := v.nodes[name]; known {
			if count[n.Role]++; count[n.Role] == 1 {
				examples = append(examples, n)
			}
		}
	}
	var lines []string
	for _, n := range examples {
		more := ""
		if count[n.Role] > 1 {
			more = fmt.Sprintf(", and %d more", count[n.Role]-1)
		}
		lines = append(lines, fmt.Sprintf("%s (%s%s): %s", n.Name, n.Role, more, n.Reason))
	}
	return lines
}

// When words the latest time at which a job has cores on its group's nodes. A zero time means that there is none.
func When(by, now time.Time) string {
	if by.IsZero() {
		return "no time can be promised: the limits of the jobs that run now do not free enough of your group's own cores for it"
	}
	return fmt.Sprintf("it has cores of your group's own by %s (in %s) at the latest, unless other jobs of your group pass it",
		momentWords(by, now), when.Roughly(max(by.Sub(now), time.Second).Truncate(time.Second)))
}

// Weight states a group's borrowing weight with its parts. It is empty while fair borrowing is off.
func (v *View) Weight(group string) string {
	for _, g := range v.groups {
		if g.Group == group && g.Weight > 0 {
			return fmt.Sprintf("when groups compete for shared cores, your group's borrowing weight is %.4g: %s", g.Weight, g.WeightParts)
		}
	}
	return ""
}
