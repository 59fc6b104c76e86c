package accounting

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"groupshare/accounting/ledger"
	"groupshare/conf"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/pool"
)

// clerk turns runs into entries: it finds each one's group, its node's owner and class, and its price.
type clerk struct {
	book   *ledger.Book
	config *conf.Config
	nodes  map[string]*nodeState

	groups map[string]ledger.Name
	places map[whereabouts]place
}

// whereabouts is what a record says of its node, and place what follows from that.
type whereabouts struct {
	node, owner string
	size        pool.Resources
}

type place struct {
	node, owner, class ledger.Name
	shares             pool.Shares
}

func (l *Ledger) newClerk(book *ledger.Book) *clerk {
	return &clerk{book, l.config(), l.running.nodes, map[string]ledger.Name{}, map[whereabouts]place{}}
}

func (c *clerk) entry(run *history.Run) ledger.Entry {
	submit := run.Submit.Unix()
	if submit <= 0 || submit > run.Start.Unix() {
		submit = run.Start.Unix()
	}
	e := ledger.Entry{
		Job:   c.job(run.Job),
		Claim: run.Claim(), Submit: submit,
		User: c.name(run.User), Group: c.group(run.Group), Tier: c.name(run.Tier), Outcome: c.name(string(run.Outcome)),
		Limit: int64(run.Limit / time.Second), Code: run.Code, Again: run.Again,
	}
	first, slot := whereabouts{run.Node, run.Owner, run.NodeSize}, run.Slot()
	if len(run.Hosts) == 0 {
		e.Part = c.part(first, slot, 1)
		return e
	}
	var others []ledger.Part
	for _, host := range run.Hosts[1:] {
		others = append(others, c.part(whereabouts{node: host.Node}, slot, host.Slots))
	}
	e.Part, e.Others = c.part(first, slot, run.Hosts[0].Slots), ledger.PackParts(others)
	return e
}

// part prices some slots of one size on one node.
func (c *clerk) part(where whereabouts, slot pool.Resources, slots int) ledger.Part {
	at := c.place(where, slot)
	return ledger.Part{Node: at.node, Owner: at.owner, Class: at.class, Size: slot.Times(slots), Units: at.shares.Price(slot).Times(slots).Units}
}

func (c *clerk) job(id pool.GlobalJobID) ledger.Job {
	return ledger.Job{Queued: id.Queued, Cluster: id.Cluster, Proc: id.Proc, Schedd: c.name(id.Schedd)}
}

func (c *clerk) name(text string) ledger.Name {
	return c.book.Name(text[:min(len(text), history.MaxName)])
}

// place falls back on today's owner and size of the node, for records from before the site installed our config,
// and for a parallel job's further nodes.
func (c *clerk) place(key whereabouts, slot pool.Resources) place {
	if key.size.CPUs == 0 {
		key.size = pool.Resources{GPUs: slot.GPUs}
		if node := c.nodes[key.node]; node != nil {
			key.size = cmp.Or(node.size, key.size)
		}
	}
	at, known := c.places[key]
	if !known {
		owner := c.config.Canonical(key.owner)
		if owner == "" && key.node != "" {
			owner = c.config.OwnerOf(key.node)
		}
		class := c.config.ClassOf(key.node, key.size)
		at = place{c.name(key.node), c.name(owner), c.name(class.Name), class.Shares()}
		c.places[key] = at
	}
	return at
}

func (c *clerk) group(given string) ledger.Name {
	name, known := c.groups[given]
	if !known {
		name = c.name(groupOf(c.config, given))
		c.groups[given] = name
	}
	return name
}

// groupOf returns the group that a name stands for: its own, a former one, or one of the site's accounting groups
// with any subgroups. Any other name stands for itself.
func groupOf(config *conf.Config, given string) string {
	for account := given; account != ""; account = account[:max(strings.LastIndexByte(account, '.'), 0)] {
		if name := config.Canonical(account); config.Groups[name] != nil {
			return name
		}
		for name, group := range config.Groups {
			if slices.ContainsFunc(group.AccountingGroups, func(own string) bool { return strings.EqualFold(own, account) }) {
				return name
			}
		}
	}
	return given
}

// noteStarts keeps what epoch records say of their jobs' starts. Entering the runs first spares most doubts.
func (c *clerk) noteStarts(runs []*history.Run) {
	for _, run := range runs {
		if run.Source != history.Epoch {
			continue
		}
		job, start := c.job(run.Job), run.Start.Unix()
		c.book.NoteEpoch(job.Schedd, run.End.Unix())
		if run.NeverRan {
			c.book.NoteFalseStart(job, start)
		}
		if previous := run.Previous.Unix(); previous > 0 && previous < start {
			c.book.NoteDoubt(ledger.Doubt{Job: job, Start: previous, Next: start})
		}
	}
}
