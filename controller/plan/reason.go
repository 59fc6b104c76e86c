package plan

import (
	"strconv"
	"strings"

	"groupshare/internal/pool"
)

// explain gives a node its role, and the reason for it.
func explain(n *node, p *parts, at *homeNode, cores Cores, filler int) (Role, string) {
	switch {
	case n.cordoned():
		return Cordoned, "cordoned"
	case !n.healthy:
		return Unhealthy, string(n.Trouble)
	}
	// The first that the node has any of is its role.
	roles := [...]struct {
		role  Role
		cores int
	}{
		{Lent, cores.Lent}, {MinimumShare, cores.MinimumShare}, {Recalled, cores.Recalled},
		{Returned, cores.Returned}, {Guaranteed, cores.Guaranteed}, {Kept, cores.Kept},
	}
	var role Role
	var reasons []string
	for _, each := range roles {
		if each.cores == 0 {
			continue
		}
		if role == "" {
			role = each.role
		}
		if n.Trouble == pool.Left {
			return role, string(n.Trouble) + ", and keeps its role until it counts as gone"
		}
		reason := reasonFor(each.role, n, p, at, filler)
		if each.cores == n.Total.CPUs {
			return role, reason
		}
		reasons = append(reasons, strconv.Itoa(each.cores)+" "+reason)
	}
	return role, "split: " + strings.Join(reasons, "; ")
}

func reasonFor(role Role, n *node, p *parts, at *homeNode, filler int) string {
	switch {
	case role == Guaranteed:
		return reasonForGuarantee(n, filler)
	case role == Returned:
		return "reserved for a planned return"
	case role == Kept && n.RefusesGuests:
		return "not lent, since the node's own START refuses guests"
	case role == Kept:
		return "beyond the ratio that its owner lends"
	case role == MinimumShare:
		return "lent under the site's minimum share, and never recalled"
	case role == Recalled && at.spareSince != 0:
		return "recalled; its owner no longer waits for it, so it will soon be lent again"
	case role == Recalled && n.guests.CPUs > 0:
		return "recalled for its owner's waiting jobs; the running guests finish first"
	case role == Recalled:
		return "recalled for its owner's waiting jobs"
	case at.stays > p.minimum:
		return "lent although its owner waits, because the owner borrows more than it lends"
	case p.brief == p.lent:
		return "lent to the shortest tier only, because its owner has lately needed it"
	case p.brief > 0:
		return "lent, in part to the shortest tier only, because its owner has lately needed it"
	}
	return "lent under its owner's ratio"
}

func reasonForGuarantee(n *node, filler int) string {
	switch g := n.owner.group; {
	case len(g.config.Guarantee.Nodes) > 0 && !n.named:
		return "guaranteed in place of a named node that its owner cannot use"
	case g.terms.Filler && filler == 0:
		return "guaranteed; no filler while its owner needs it"
	case g.terms.Filler:
		return "guaranteed; takes filler while its owner does not need it"
	}
	return "guaranteed to its owner"
}
