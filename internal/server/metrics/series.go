package metrics

import (
	"groupshare/internal/api"
	"groupshare/internal/pool"
)

func (s *scrape) service(status api.Status, cycleFailed bool) {
	s.gauge("build_info", "Always 1.", "version")(1, status.Version)
	s.gauge("observing", "1 while the plan is shown but no node is told.")(flag(status.Observe))
	s.gauge("warnings", "Lines of the status that need an admin's attention.")(float64(len(status.Warnings)))
	s.gauge("cycle_timestamp_seconds", "When the last cycle that succeeded began.")(seconds(status.Cycle))
	s.gauge("cycle_duration_seconds", "How long it took to read the pool and plan.")(status.CycleSeconds)
	s.gauge("cycle_failed", "1 if the last cycle failed.")(flag(cycleFailed))

	if backups := status.Backups; !backups.Due.IsZero() {
		s.gauge("backup_timestamp_seconds", "When the last good backup was made; 0 before the first. Absent if none are scheduled.")(max(0, seconds(backups.Last)))
		s.gauge("backup_due_timestamp_seconds", "When the next is due. It stays in the past until one succeeds.")(seconds(backups.Due))
	}
	s.gauge("store_in_doubt", "1 while a lost or restored store waits for an admin's word.")(flag(status.StoreInDoubt))
	s.gauge("config_held", "1 while a config waits for an admin's word.")(flag(status.HeldConfig != nil))

	stale := s.gauge("source_stale", "1 if the collector, a schedd or the look-up of members failed when last asked.", "kind", "name")
	lastGood := s.gauge("source_answer_timestamp_seconds", "When it last answered.", "kind", "name")
	for _, source := range status.Sources {
		stale(flag(source.Stale), source.Kind, source.Name)
		if !source.LastGood.IsZero() {
			lastGood(seconds(source.LastGood), source.Kind, source.Name)
		}
	}
}

func (s *scrape) groups(status *api.Status) {
	groups := status.Groups
	byMode := s.gauge("group_mode_cores", "A group's cores by mode: reserved, shared or unavailable.", "group", "mode")
	byUse := s.gauge("group_use_cores", "A group's cores by use: own, lent, no_group, idle or out.", "group", "use")
	ratio := s.gauge("group_approved_ratio", "The share that its owners have agreed to lend, from 0 to 1.", "group")
	weight := s.gauge("group_borrowing_weight", "Its borrowing weight; 0 while fair borrowing is off.", "group")
	for _, g := range groups {
		byMode(float64(g.Reserved), g.Group, "reserved")
		byMode(float64(g.Shared), g.Group, "shared")
		byMode(float64(g.Unavailable), g.Group, "unavailable")
		byUse(float64(g.OwnUse), g.Group, "own")
		byUse(float64(g.Lent), g.Group, "lent")
		byUse(float64(g.NoGroupUse), g.Group, "no_group")
		byUse(float64(g.Idle()), g.Group, "idle")
		byUse(float64(g.Out()), g.Group, "out")
		ratio(float64(g.Ratio)/100, g.Group)
		weight(g.Weight, g.Group)
	}

	figures := pool.FiguresOf(status.Usage())
	each := func(name, help string, value func(*pool.Totals) int64) {
		send := s.gauge(name, help, "group")
		for _, g := range groups {
			send(float64(value(figures[g.Group])), g.Group)
		}
	}
	each("group_owned_cores", "The cores of its nodes.", func(f *pool.Totals) int64 { return f.Owned })
	each("group_guaranteed_cores", "The reserved cores that meet its guarantee.", func(f *pool.Totals) int64 { return f.Guaranteed })
	each("group_recalled_cores", "The reserved cores that it has recalled.", func(f *pool.Totals) int64 { return f.Recalled })
	each("group_running_cores", "The cores that its jobs use, on any node.", func(f *pool.Totals) int64 { return f.Running })
	each("group_borrowed_cores", "The cores that its jobs use on other groups' nodes.", func(f *pool.Totals) int64 { return f.Borrowed })
	each("group_waiting_cores", "The cores that its waiting jobs ask for.", func(f *pool.Totals) int64 { return f.Waiting })
	each("group_waiting_jobs", "Its waiting jobs that some node could run.", func(f *pool.Totals) int64 { return f.WaitingJobs })
	s.gauge("unrunnable_jobs", "Idle jobs that no node could run.")(float64(figures[pool.Whole].UnrunnableJobs))
	s.gauge("no_group_running_cores", "The cores that jobs with no group use, on any node.")(float64(status.NoGroup.Running))
	s.gauge("no_group_waiting_cores", "The cores that waiting jobs with no group ask for.")(float64(status.NoGroup.Waiting))
	s.gauge("no_group_waiting_jobs", "Waiting jobs with no group that some node could run.")(float64(status.NoGroup.WaitingJobs))
	s.gauge("stranded_cores", "The pool's cores that idle while jobs wait.")(float64(figures[pool.Whole].Stranded))
}

func (s *scrape) nodes() error {
	list, err := api.ListNodes.Call(s.ctx, s.conn, api.NodeQuery{})
	causes := map[pool.Trouble]string{pool.Gone: "gone", pool.Left: "left", pool.Disobedient: "disobedient", pool.RefusesWork: "refusing", pool.Drained: "condor_drain"}
	byOwner, byTrouble := map[string]map[pool.Mode]int{}, map[pool.Trouble]int{}
	split := map[string]float64{}
	for i := range list.Nodes {
		n := &list.Nodes[i]
		if byOwner[n.Owner] == nil && n.Owner == "" {
			byOwner[""] = map[pool.Mode]int{}
		} else if byOwner[n.Owner] == nil {
			byOwner[n.Owner] = map[pool.Mode]int{pool.Reserved: 0, pool.Shared: 0, pool.Draining: 0, pool.Out: 0}
		}
		byOwner[n.Owner][n.Mode]++
		if n.Owner != "" {
			byTrouble[n.Trouble]++
			split[n.Owner] += flag(n.State() == api.Split)
		}
	}
	nodes := s.gauge("nodes", "Nodes by owner and mode: reserved, shared, draining, out or unmanaged.", "group", "mode")
	for owner, modes := range byOwner {
		for mode, n := range modes {
			nodes(float64(n), owner, string(mode))
		}
	}
	splitNodes := s.gauge("split_nodes", "The shared nodes of which some cores are reserved.", "group")
	for owner, n := range split {
		splitNodes(n, owner)
	}
	unhealthy := s.gauge("unhealthy_nodes", "Groups' nodes in trouble: left, gone, disobedient, refusing or condor_drain.", "cause")
	for trouble, cause := range causes {
		unhealthy(float64(byTrouble[trouble]), cause)
	}
	return err
}

func (s *scrape) cordons() error {
	list, err := api.ListCordons.Call(s.ctx, s.conn, api.CordonQuery{})
	byState := map[api.CordonState]int{api.CordonPlanned: 0, api.CordonWaiting: 0, api.CordonActive: 0, api.CordonRecovering: 0, api.CordonLocked: 0}
	for i := range list {
		byState[list[i].State]++
	}
	cordons := s.gauge("cordons", "Cordons by state: planned, waiting, active, recovering or locked.", "state")
	for state, n := range byState {
		cordons(float64(n), string(state))
	}
	return err
}

func (s *scrape) removals() error {
	summary, err := api.GetRecovery.Call(s.ctx, s.conn, api.None{})
	s.gauge("stale_cordons", "Cordons whose source has gone silent.")(float64(summary.Stale))
	s.gauge("removed_nodes", "Nodes that are cordoned automatically.")(float64(summary.Pool.Removed))
	s.gauge("removal_limit_nodes", "The pool's cap on those.")(float64(summary.Pool.Limit))
	s.gauge("removals_paused", "1 while an admin has paused automatic removals.")(flag(summary.Pause.Paused))
	return err
}

func (s *scrape) terms() error {
	all, err := api.ListTerms.Call(s.ctx, s.conn, api.None{})
	ratio := s.gauge("group_class_approved_ratio", "The approved share of one class of its nodes, from 0 to 1.", "group", "class")
	preemptible := s.gauge("group_allows_preemptible", "1 if preemptible guests may use all its idle cores.", "group")
	for i := range all {
		t := &all[i]
		preemptible(flag(t.Preemptible), t.Group)
		for _, class := range t.Classes {
			ratio(float64(class.Ratio)/100, t.Group, class.Class)
		}
	}
	return err
}

func (s *scrape) proposals() error {
	open, err := api.ListProposals.Call(s.ctx, s.conn, api.ProposalQuery{})
	expiry := s.gauge("proposal_expiry_timestamp_seconds", "When a group's open proposal expires.", "group")
	for _, p := range open {
		expiry(seconds(p.Expires), p.Group)
	}
	return err
}

func (s *scrape) outbox() error {
	waiting, err := api.ListNotices.Call(s.ctx, s.conn, api.None{})
	failing := 0
	for _, delivery := range waiting {
		if delivery.LastError != "" {
			failing++
		}
	}
	s.gauge("outbox_notices", "Notices that are not yet delivered.")(float64(len(waiting)))
	s.gauge("outbox_failing_notices", "Those whose last delivery failed.")(float64(failing))
	return err
}

func (s *scrape) agents() error {
	list, err := api.ListAgents.Call(s.ctx, s.conn, api.None{})
	counts := map[[2]string]int{{"node", "connected"}: 0, {"node", "silent"}: 0, {"access", "connected"}: 0, {"access", "silent"}: 0}
	for _, agent := range list {
		state := "silent"
		if agent.Connected {
			state = "connected"
		}
		counts[[2]string{agent.Kind, state}]++
	}
	agents := s.gauge("agents", "Agents heard since the start, by kind (node or access) and state (connected or silent).", "kind", "state")
	for key, n := range counts {
		agents(float64(n), key[0], key[1])
	}
	return err
}
