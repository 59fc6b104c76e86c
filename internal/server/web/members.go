package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"groupshare/internal/api"
)

// maxMemberRows keeps the page of a large collaboration short. A search finds the others.
const maxMemberRows = 40

// memberList is the members that a group's page shows.
type memberList struct {
	Rows []api.Member
	// Total counts all members, and More those that match the search but are not shown.
	Total, More int
	// Problem says why there is no list.
	Problem string
}

// loadMembers leaves Members nil for a visitor who may not see them.
func (p *groupPage) loadMembers() error {
	all, err := api.ListMembers.Call(p.ctx, p.conn, api.TermsGroup{Group: p.Terms.Group})
	switch status := api.StatusOf(err); {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return nil
	case status == http.StatusServiceUnavailable:
		p.Members = &memberList{Problem: p.Sentence(err.Error())}
		return nil
	case err != nil:
		return err
	}
	total, search := len(all), strings.ToLower(p.Param("member"))
	all = slices.DeleteFunc(all, func(m api.Member) bool { return !strings.Contains(strings.ToLower(m.User), search) })
	// Those whom the owners have decided about come first, and then the busiest.
	untouched := func(m api.Member) int { return map[bool]int{true: 1}[m.AddedBy == "" && m.Priority == "normal"] }
	slices.SortStableFunc(all, func(a, b api.Member) int {
		return cmp.Or(untouched(a)-untouched(b), cmp.Compare(b.CPUHours, a.CPUHours))
	})
	p.Members = &memberList{Rows: all[:min(len(all), maxMemberRows)], Total: total, More: max(0, len(all)-maxMemberRows)}
	return nil
}

// MayChooseMembers reports whether the caller adds and removes them.
func (p *groupPage) MayChooseMembers() bool {
	return p.IsAdmin() || p.MayDecide(p.Terms.Group) && !p.Terms.FixedMembers
}

// SourcesOf says in words where a member comes from.
func (*groupPage) SourcesOf(m api.Member) string {
	words := map[string]string{api.FromConfig: "the config", api.FromUnixGroup: "a Unix group", api.FromRule: "a rule for jobs", api.FromOwner: "added by " + m.AddedBy}
	return strings.Join(api.List(m.Sources, func(source string) string { return words[source] }), ", ")
}

func addMember(f *form) string {
	m := submit(f, api.AddMember, api.MemberRequest{Group: f.Param("group"), User: f.required("user"), Why: f.Param("why")})
	f.warning = m.Warning
	return fmt.Sprintf("The user %s can submit as %s.", m.User, m.Group)
}

func removeMember(f *form) string {
	m := submit(f, api.RemoveMember, api.MemberRemoval{Group: f.Param("group"), User: f.required("user")})
	f.warning = m.Warning
	return fmt.Sprintf("The user %s is removed from %s. Jobs that are queued already stay.", m.User, m.Group)
}

func memberOfForm(f *form) api.Member {
	all := submit(f, api.ListMembers, api.TermsGroup{Group: f.Param("group")})
	if i := slices.IndexFunc(all, func(m api.Member) bool { return m.User == f.Param("user") }); i >= 0 {
		return all[i]
	}
	return api.Member{User: f.Param("user")}
}

func priorityFacts(_ *visit, m api.Member) facts {
	return facts{"the priority of " + m.User: m.Priority}
}

func setPriority(f *form, _ api.Member) string {
	m := submit(f, api.SetPriority, api.PriorityRequest{Group: f.Param("group"), User: f.Param("user"), Priority: f.Param("priority")})
	return fmt.Sprintf("The priority of %s in %s is now %s.", m.User, m.Group, m.Priority)
}
