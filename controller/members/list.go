package members

import (
	"context"
	"net/http"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/format/when"
	"groupshare/internal/store"
)

// useDays is how far back a member's use is summed.
const useDays = 30

// Routes adds the routes of members, for owners and for the users themselves.
func (s *Service) Routes(mux *api.Mux) {
	api.Handle(mux, api.ListMembers, s.list)
	api.Handle(mux, api.AddMember, s.add)
	api.Handle(mux, api.RemoveMember, s.remove)
	api.Handle(mux, api.SetPriority, s.setPriority)
	api.Handle(mux, api.ListMemberships, s.memberships)
	api.Handle(mux, api.LeaveGroup, s.leave)
}

func (s *Service) roll(tx *store.Tx, config *conf.Config, group string) (*roll, error) {
	name, err := config.FindGroup(group)
	if err != nil {
		return nil, api.NotFoundf("%v", err)
	}
	r := &roll{name: name, group: config.Groups[name]}
	resolved, known := s.resolved()[name]
	if r.resolved = resolved; !known && len(r.group.UnixGroups) > 0 {
		return nil, api.Errorf(http.StatusServiceUnavailable, "the members of %s are not known, since its Unix groups have not been looked up yet: see the status", name)
	}
	for _, rule := range config.Jobs.Rules {
		if config.Canonical(rule.Group) == name {
			r.accounts = append(r.accounts, rule.Accounts...)
		}
	}
	r.choices, err = loadChoices(tx, name)
	return r, err
}

func (s *Service) list(_ context.Context, by api.Caller, in api.TermsGroup) ([]api.Member, error) {
	r, err := store.Read(s.Store, func(tx *store.Tx) (*roll, error) { return s.roll(tx, s.Config(), in.Group) })
	if err != nil {
		return nil, err
	}
	self, isMember := r.find(by.User)
	if by.Role == api.User && !isMember {
		return nil, api.Errorf(http.StatusForbidden, "%s is not a member of %s, and so cannot see who is", by.User, r.name)
	}
	all, err := s.show(r, r.users()...)
	for i := range all {
		if m := &all[i]; by.Role == api.User && m.User != self {
			m.RunningCores, m.CPUHours, m.GPUHours = 0, 0, 0
			m.UseHidden = true
		}
	}
	return all, err
}

func (s *Service) memberships(_ context.Context, by api.Caller, _ api.None) (all []api.Member, err error) {
	if err := by.CheckIsUser(); err != nil {
		return nil, err
	}
	config := s.Config()
	for _, group := range config.GroupNames() {
		if config.Groups[group].Retired {
			continue
		}
		r, err := store.Read(s.Store, func(tx *store.Tx) (*roll, error) { return s.roll(tx, config, group) })
		if err != nil {
			return nil, err
		}
		if user, found := r.find(by.User); found {
			shown, err := s.show(r, user)
			if err != nil {
				return nil, err
			}
			all = append(all, shown...)
		}
	}
	return all, nil
}

// show describes some users of a group.
func (s *Service) show(r *roll, users ...string) ([]api.Member, error) {
	defaults, err := store.Read(s.Store, storedDefaults.Get)
	if err != nil {
		return nil, err
	}
	use, err := s.use(r.name)
	if err != nil {
		return nil, err
	}
	return api.List(users, func(user string) api.Member {
		m := use[login(user)]
		m.Group, m.User, m.Sources, m.Priority = r.name, user, r.sources(user), r.priority(user)
		m.AddedBy, m.Added, m.Default = r.Added[user].Who, r.Added[user].Time, defaults[user] == r.name
		return m
	}), nil
}

// use returns, by login, members of whom only the use is filled in.
func (s *Service) use(group string) (map[string]api.Member, error) {
	from := when.Midnight(s.Now(), -useDays, s.Config().Location())
	report, err := s.Report(api.ReportQuery{LedgerQuery: api.LedgerQuery{From: from, Group: group}, By: "user"})
	if err != nil {
		return nil, err
	}
	use := map[string]api.Member{}
	for i := range report.Rows {
		row := &report.Rows[i]
		m := use[login(row.User)]
		m.CPUHours, m.GPUHours = m.CPUHours+row.CPUHours, m.GPUHours+row.GPUHours
		use[login(row.User)] = m
	}
	if c := s.Cycles.Last(); c != nil {
		for i := range c.Snapshot.Nodes {
			for j := range c.Snapshot.Nodes[i].Runs {
				if run := &c.Snapshot.Nodes[i].Runs[j]; run.Group == group {
					m := use[login(run.User)]
					m.RunningCores += run.Size.CPUs
					use[login(run.User)] = m
				}
			}
		}
	}
	return use, nil
}
