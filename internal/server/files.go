package server

import (
	"maps"
	"slices"
	"strings"

	"groupshare/conf"
	"groupshare/controller/plan"
	"groupshare/internal/api"
	"groupshare/internal/pool"
	"groupshare/toolkit/jobsite"
)

// everyAccessPoint is the key of the files, which are the same for all.
const everyAccessPoint = ""

// publishFiles offers the access points what their schedds and users need to know of the groups.
func (s *Server) publishFiles(c *cycle, r *reading) {
	members, known := s.members.current(c.Config)
	if !known {
		return
	}
	defaults, err := s.defaultGroups(c.Config, members)
	if err != nil {
		s.log.Error("cannot keep the users' default groups", "error", err)
		c.warnf("%v", err)
	}
	if defaults == nil {
		return
	}
	facts := conf.SiteFacts{Members: members, DefaultGroups: defaults, Reserves: groupsThatReserve(c), NegotiatorGroups: r.negotiatorGroups}
	files := api.Files(c.Config.MapFiles(facts))
	site := jobsite.New(c.Config, facts, c.Snapshot.Nodes)
	var extended []string
	for _, node := range slices.Sorted(maps.Keys(c.Policy.Extended)) {
		extended = append(extended, string(c.Policy.Extended[node]))
	}
	site.Extended = pool.Extensions(strings.Join(extended, ","))
	files[jobsite.FileName] = string(site.Encode())
	s.files.post(everyAccessPoint, files)
}

// groupsThatReserve finds the groups with a node that is, or can become, reserved for them.
// A group whose nodes have not been seen yet has the benefit of the doubt.
func groupsThatReserve(c *cycle) map[string]bool {
	reserves := map[string]bool{}
	for i := range c.Snapshot.Nodes {
		owner := c.Snapshot.Nodes[i].Owner
		reserves[owner] = reserves[owner] || c.Result.Nodes[i].Role != plan.MinimumShare
	}
	for name, group := range c.Config.Groups {
		if _, seen := reserves[name]; !seen {
			reserves[name] = len(group.Nodes) > 0
		}
	}
	return reserves
}
