package cordon

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"groupshare/internal/format/hostlist"
	"groupshare/internal/format/tomlfile"
)

// Order is an admin's own cordon. No limit applies to it, and no healthy period follows it.
type Order struct {
	Action Action
	// Barred are the groups for Bar.
	Barred []string
	// Grace is how long a drain may take before jobs are evicted; zero for as long as they need.
	Grace time.Duration
	// From is the start of planned maintenance; zero for now. Until ends the cordon; zero for never.
	From, Until time.Time
	Why, By     string
}

// Select returns the nodes that names, globs and ranges stand for, among those in the pool and those that
// have left it with a cordon.
func (b *Book) Select(patterns []string) ([]string, error) {
	if len(patterns) == 0 {
		return nil, errors.New("name at least one node")
	}
	known := slices.Concat(slices.Collect(maps.Keys(b.machines)), slices.Collect(maps.Keys(b.records)))
	slices.Sort(known)
	nodes, err := hostlist.NewIndex(slices.Compact(known)).Select(patterns...)
	if errors.Is(err, hostlist.ErrUnknown) {
		return nil, fmt.Errorf("%w (only nodes that are in the pool and belong to a group can be cordoned)", err)
	}
	return nodes, err
}

// Impose carries out an order on nodes from Select. It stands beside earlier orders, and replaces only one with the
// same giver, reason, start and barred groups. An order that is refused changes nothing.
func (b *Book) Impose(nodes []string, order Order, now time.Time) error {
	if err := b.checkOrder(&order, now); err != nil {
		return err
	}
	for _, node := range nodes {
		if b.record(node).count(false) >= maxCordons {
			return fmt.Errorf("%s has %d orders, which is the limit: lift some first", node, maxCordons)
		}
	}
	for _, node := range nodes {
		r := b.record(node)
		c := &cordon{
			key: key{Source: byHand}, Check: "manual", demand: demand{order.Action, b.presentNames(order.Barred), order.Grace},
			Why: clip(order.Why, maxMessage), By: order.By, Since: now.UTC(), Expires: order.Until.UTC(),
		}
		kind, detail := string(c.Action), c.words()
		if order.From.After(now) {
			c.State, c.Starts, c.Check = Planned, order.From.UTC(), "maintenance"
			kind, detail = "planned", detail+" from "+clock(c.Starts, b.config.Location())
		} else {
			c.enforce(c.demand, now.UTC())
		}
		if !c.Expires.IsZero() {
			detail += " until " + clock(c.Expires, b.config.Location())
		}
		c.ID = c.order()
		r.Cordons = append(slices.DeleteFunc(r.Cordons, func(old *cordon) bool { return old.order() == c.ID }), c)
		b.note(r, c, kind, detail, order.By, now)
	}
	b.settle(now)
	return nil
}

func (b *Book) checkOrder(order *Order, now time.Time) error {
	switch {
	case !slices.Contains([]Action{Out, Drain, Bar}, order.Action):
		return fmt.Errorf("the action %.40q is not out, drain or bar", order.Action)
	case strings.TrimSpace(order.Why) == "":
		return errors.New("say why: the reason goes into the node's history and to its owners")
	case order.Grace < 0 || order.Grace > 0 && order.Action != Drain:
		return errors.New("only a drain has a deadline, and it must lie ahead")
	case (order.Action == Bar) != (len(order.Barred) > 0):
		return errors.New("bar needs groups, and only bar takes them")
	case order.Action == Bar && !order.From.IsZero():
		return errors.New("a bar cannot be planned ahead")
	case !order.From.IsZero() && order.From.Before(now.Add(-time.Minute)):
		return fmt.Errorf("the start, %s, is in the past", clock(order.From, b.config.Location()))
	case !order.Until.IsZero() && (!order.Until.After(now) || !order.Until.After(order.From)):
		return fmt.Errorf("the end, %s, must be after the start and in the future", clock(order.Until, b.config.Location()))
	}
	for _, group := range order.Barred {
		if b.config.Groups[b.config.Canonical(group)] == nil {
			return fmt.Errorf("%.40q is not a group; %s", group, tomlfile.Suggest(group, b.config.GroupNames()))
		}
	}
	return nil
}

// Confirm lets the waiting removals of nodes from Select go through. The cordons of those nodes then count against
// no limit. It returns the nodes that it changed.
func (b *Book) Confirm(nodes []string, why, by string, now time.Time) (changed []string) {
	for _, node := range nodes {
		r := b.record(node)
		if !r.counted() && !r.waits() {
			continue
		}
		changed = append(changed, r.name)
		b.note(r, nil, "confirmed", "", by, now).Why = clip(why, maxMessage)
		for _, c := range r.Cordons {
			if c.pending() {
				b.admit(r, c, by, now)
			}
			c.Confirmed = c.automatic()
		}
	}
	b.settle(now)
	return changed
}

// SetPause stops or resumes automatic removals, and reports whether that is news. A pause stays its first giver's.
// Recoveries and deadlines go on during it.
func (b *Book) SetPause(paused bool, why, by string, now time.Time) (changed bool) {
	if paused == b.pause.Paused {
		return false
	}
	b.pause = Pause{}
	if paused {
		b.pause = Pause{true, by, clip(why, maxMessage), now.UTC()}
	}
	b.dirty[pauseKey] = true
	b.settle(now)
	return true
}
