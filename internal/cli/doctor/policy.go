package doctor

import (
	"slices"
	"strings"

	"groupshare/conf"
	"groupshare/internal/htcondor"
)

// quotas looks at the site's quota tree.
func (e *exam) quotas() {
	var capped []string
	for _, group := range e.Negotiation.Groups {
		// A negotiator with the config of a3bea89 still has a group for each tier.
		last := group.Name[strings.LastIndexByte(group.Name, '.')+1:]
		if group.Capped && !slices.ContainsFunc(e.Config.Tiers, func(t conf.Tier) bool { return t.Name == last }) {
			capped = append(capped, group.Name)
		}
	}
	if len(capped) > 0 {
		e.find(Warning, "If they should borrow, set GROUP_ACCEPT_SURPLUS, or raise their quotas above what they own.",
			"the site's quotas cap %s, however many nodes are lent", strings.Join(capped, ", "))
	}
}

func (e *exam) preemption() {
	e.evictions()
	if !e.Negotiation.ConsidersPreemption {
		return
	}
	if rule := e.Negotiation.Preemption; rule != "" {
		e.find(Warning, "Set PREEMPTION_REQUIREMENTS = false, unless you want that.", "the negotiator evicts jobs, guests included, when %s", rule)
	}
	e.findOn(e.hosts("execute", func(i htcondor.Installation) bool { return i.Dedicated }), Warning,
		"HTCondor needs that RANK for parallel jobs. If they must evict nobody, let START admit only the dedicated scheduler there.",
		"a parallel job may evict other jobs, guests included")
}

func (e *exam) groups() {
	if e.MembersErr != nil {
		e.find(Fault, "See that `getent group NAME` works here.", "%v", e.MembersErr)
	}
	var ownerless []string
	for _, name := range e.Config.GroupNames() {
		group := e.Config.Groups[name]
		if e.MembersErr == nil && len(group.UnixGroups) > 0 && len(e.Members[name]) == 0 {
			e.find(Warning, "Users whose primary group it is are found only if the system can list all users (SSSD: enumerate = true).",
				"the Unix groups of %s yield no member", name)
		}
		if group.OwnsNodes() && len(group.Owners) == 0 {
			ownerless = append(ownerless, name)
		}
	}
	if len(ownerless) > 0 {
		e.find(Warning, "Give them owners in the config.", "nobody gets the proposals and statements of %s", strings.Join(ownerless, ", "))
	}
	if e.Config.Jobs.AtLimit == "warn" {
		e.find(Warning, `Set jobs.at_limit = "hold" once users know their limits.`, "limits only warn, so a loan has no end")
	}
}

func (e *exam) jobRules() {
	if e.VOsErr != nil {
		e.find(Warning, "See that the schedd runs, and lets this user READ.", "cannot tell whether jobs get a VO: %v", e.VOsErr)
	}
	e.findOn(e.WithoutVOs, Warning, "Set USE_VOMS_ATTRIBUTES = true on those that take pilots.", "no job there has a VO, so the rules that name one never apply")
}
