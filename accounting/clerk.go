package accounting

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"groupshare/conf"
	"groupshare/internal/billing"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/ledger"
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
	shares             billing.Shares
}

func (l *Ledger) newClerk(book *ledger.Book) *clerk {
	return &clerk{book, l.config(), l.running.nodes, map[string]ledger.Name{}, map[whereabouts]place{}}
}

func (c *clerk) entry(run *history.Run) ledger.Entry {
	at := c.place(run)
	submit := run.Submit.Unix()
	if submit <= 0 || submit > run.Start.Unix() {
		submit = run.Start.Unix()
	}
	return ledger.Entry{
		Job:   c.job(run.Job),
		Claim: run.Claim(), Submit: submit,
		User: c.name(run.User), Group: c.group(run.Group), Tier: c.name(run.Tier), Outcome: c.name(string(run.Outcome)),
		Node: at.node, Owner: at.owner, Class: at.class, Size: run.Size, Units: at.shares.Price(run.Size).Units,
		Limit: int64(run.Limit / time.Second), Code: run.Code, Again: run.Again,
	}
}

func (c *clerk) job(id history.JobID) ledger.Job {
	return ledger.Job{Queued: id.Queued, Cluster: id.Cluster, Proc: id.Proc, Schedd: c.name(id.Schedd)}
}

func (c *clerk) name(text string) ledger.Name {
	return c.book.Name(text[:min(len(text), history.MaxName)])
}

// place falls back on today's owner and size of the node, for records from before the site installed our config.
func (c *clerk) place(run *history.Run) place {
	key := whereabouts{run.Node, run.Owner, run.NodeSize}
	if key.size.CPUs == 0 {
		key.size = pool.Resources{GPUs: run.Size.GPUs}
		if node := c.nodes[run.Node]; node != nil {
			key.size = cmp.Or(node.size, key.size)
		}
	}
	at, known := c.places[key]
	if !known {
		owner := c.config.Canonical(run.Owner)
		if owner == "" && run.Node != "" {
			owner = c.config.OwnerOf(run.Node)
		}
		class := c.config.ClassOf(run.Node, key.size)
		at = place{c.name(run.Node), c.name(owner), c.name(class.Name), billing.SharesOf(class)}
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
