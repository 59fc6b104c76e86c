package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"groupshare/controller/admission"
	"groupshare/internal/api"
	"groupshare/internal/htcondor"
)

const (
	// A node behind a firewall may never answer, so few are asked, side by side and briefly.
	nodePatience = 10 * time.Second
	nodesAtOnce  = 16
)

// Like is some nodes of one group and class whose own policy says the same.
type Like struct {
	Group, Class string
	Nodes        []string
	admission.Verdict
	Rank string
	// Preempt is that of the first node, if it treats the owner's jobs and others' differently.
	Preempt string
	// Unasked is why the first node did not tell of its config.
	Unasked error
	// Origins holds, by clause, the file and line that have it on the first node, where that can be known.
	Origins map[string]string
}

// askForLikes has HTCondor try each group's jobs on the owned nodes.
func (f *Facts) askForLikes(ctx context.Context, tools *htcondor.Tools) error {
	nodes, err := tools.Nodes(ctx)
	if err != nil {
		return err
	}
	answer, err := tools.Admit(ctx, admission.Probes(f.Config, f.Members))
	if err != nil {
		return err
	}
	verdicts, installed := admission.Judge(f.Config, f.Members, answer), map[string]htcondor.Installation{}
	for _, i := range f.Installations {
		if i.Role == "execute" {
			installed[i.Host] = i
		}
	}
	type likeness struct {
		group, class, rank string
		admission.Verdict
	}
	at := map[likeness]int{}
	for _, node := range nodes {
		key := likeness{group: f.Config.OwnerOf(node.Name), class: f.Config.ClassOf(node.Name, node.Total).Name}
		if key.group == "" {
			continue
		}
		if i := installed[node.Name]; !i.Dedicated {
			key.rank = i.Rank
		}
		if node.Trouble == "" { // a node that drains, or refuses all work, shows a START that is not its usual one
			key.Verdict = verdicts[node.Name]
		}
		if _, seen := at[key]; !seen {
			at[key], f.Likes = len(f.Likes), append(f.Likes, Like{Group: key.group, Class: key.class, Verdict: key.Verdict, Rank: key.rank})
		}
		f.Likes[at[key]].Nodes = append(f.Likes[at[key]].Nodes, node.Name)
	}
	var asking errgroup.Group
	asking.SetLimit(nodesAtOnce)
	for i := range f.Likes {
		asking.Go(func() error {
			f.askNode(ctx, tools, installed[f.Likes[i].Nodes[0]], &f.Likes[i])
			return nil
		})
	}
	return asking.Wait()
}

// askNode adds what only a node's own config tells.
func (f *Facts) askNode(ctx context.Context, tools *htcondor.Tools, node htcondor.Installation, like *Like) {
	ctx, cancel := context.WithTimeout(ctx, nodePatience)
	defer cancel()
	rule, err := tools.Preempt(ctx, node)
	if like.Unasked = err; err != nil {
		return
	}
	if admission.Mentions(f.Config, like.Group, f.Members[like.Group], rule) {
		like.Preempt = rule.Text
	}
	like.Origins = map[string]string{}
	for clause, setting := range map[string]string{like.Guests: "START", like.Some: "START", like.Owner: "START", like.Rank: "RANK", like.Preempt: "PREEMPT"} {
		if clause != "" {
			like.Origins[clause] = tools.Origin(ctx, node, setting, clause)
		}
	}
}

// whereIs says where to find a clause, in a sentence.
func (l *Like) whereIs(setting, clause string) string {
	if origin := l.Origins[clause]; origin != "" {
		return fmt.Sprintf("On %s it is in %s.", l.Nodes[0], origin)
	}
	return fmt.Sprintf("To find it, run `grep -n %s $(condor_config_val -config | grep /)` on %s.", setting, l.Nodes[0])
}

func (e *exam) lending() {
	if e.LikesErr != nil {
		e.find(Fault, "See that condor_status works here.", "cannot tell whether the nodes admit guests: %v", e.LikesErr)
		return
	}
	open := map[string]bool{}
	for i := range e.Likes {
		like := &e.Likes[i]
		whose := fmt.Sprintf("START on %s's %s nodes", like.Group, like.Class)
		switch {
		case like.Guests != "":
			e.refusesGuests(like, whose)
		case like.Some != "":
			e.findOn(like.Nodes, Warning, "If the owner means that, `groupshare terms --partners` says it better. "+like.whereIs("START", like.Some),
				"%s refuses the guests of %s: %s", whose, like.Refused, like.Some)
		case like.Unsure != "" && !e.hasGuests(like):
			e.findOn(like.Nodes, Warning, "Run `groupshare doctor --submit` as a member of another group, which tries a real job.",
				"%s admits only jobs with attributes that we do not know: %s", whose, like.Unsure)
		default:
			open[like.Group] = true
		}
		if like.Owner != "" {
			e.findOn(like.Nodes, Fault, "Take the clause out, or see that the nodes and the users are in the right group. "+like.whereIs("START", like.Owner),
				"%s refuses the ordinary jobs of %s itself: %s", whose, like.Group, like.Owner)
		}
	}
	if len(e.findings) == 0 && len(open) > 0 {
		e.find(OK, "", "the nodes of %s admit guests", strings.Join(slices.Sorted(maps.Keys(open)), ", "))
	}
}

func (e *exam) refusesGuests(like *Like, whose string) {
	level, remedy := e.missing(), "Take the clause out of START there, and run condor_reconfig. The directive then keeps the owner's share. "
	if !e.follow(like) {
		remedy = "Leave the clause until these nodes follow their directives, and then take it out of START. "
	}
	if like.Exceptions && e.hasGuests(like) || e.lendsNothing(like.Group) {
		level = Warning
	}
	e.findOn(like.Nodes, level, remedy+like.whereIs("START", like.Guests), "%s refuses guests, so they lend nothing: %s", whose, like.Guests)
}

func (e *exam) lendsNothing(group string) bool {
	return e.Config.Site.MinimumShare == 0 && slices.ContainsFunc(e.Status.Groups, func(g api.GroupStatus) bool { return g.Group == group && g.Ratio == 0 })
}

// any reports whether the server shows one of the nodes in some state.
func (e *exam) any(like *Like, state func(*api.Node) bool) bool {
	for i := range e.Nodes {
		if _, found := slices.BinarySearch(like.Nodes, e.Nodes[i].Name); found && state(&e.Nodes[i]) {
			return true
		}
	}
	return false
}

func (e *exam) hasGuests(like *Like) bool {
	return e.any(like, func(n *api.Node) bool { return n.GuestCores > 0 })
}

func (e *exam) follow(like *Like) bool {
	return e.ServerErr == nil && !e.Status.Observe && !e.any(like, func(n *api.Node) bool { return !n.Follows })
}

// evictions finds the rules of the nodes that evict guests, who were promised their time.
func (e *exam) evictions() {
	const instead = " Owners get their nodes back by recall, and `groupshare terms --preemptible on` evicts only the guests that accept it."
	var unasked []string
	var why error
	for i := range e.Likes {
		like := &e.Likes[i]
		if like.Rank != "" && e.Negotiation.ConsidersPreemption {
			e.findOn(like.Nodes, Fault, "Remove RANK there, or set NEGOTIATOR_CONSIDER_PREEMPTION = false. "+like.whereIs("RANK", like.Rank)+instead,
				"RANK on %s's %s nodes evicts a guest for a job that it prefers: %s", like.Group, like.Class, like.Rank)
		}
		if like.Preempt != "" {
			e.findOn(like.Nodes, Fault, "Take that out of PREEMPT there. "+like.whereIs("PREEMPT", like.Preempt)+instead,
				"PREEMPT on %s's %s nodes evicts guests sooner than its own jobs: %s", like.Group, like.Class, like.Preempt)
		}
		if like.Unasked != nil {
			unasked, why = append(unasked, like.Nodes[0]), cmp.Or(why, like.Unasked)
		}
	}
	e.findOn(unasked, Warning, "Let this user READ from the nodes, or see there that `condor_config_val PREEMPT` spares guests.", "cannot ask for PREEMPT: %v", why)
}
