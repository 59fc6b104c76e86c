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

// entryMaker turns runs into entries: it finds each one's group, its node's owner and class, and its price.
type entryMaker struct {
	book   *ledger.Book
	config *conf.Config
	nodes  map[string]*nodeState

	groups map[string]ledger.Name
	places map[recordedNode]place
}

// recordedNode is what a record says of its node, and place what follows from that.
type recordedNode struct {
	node, owner string
	size        pool.Resources
	score       pool.Score
}

type place struct {
	node, owner, class ledger.Name
	shares             pool.Shares
	score              pool.Score
}

func (l *Ledger) newEntryMaker(book *ledger.Book) *entryMaker {
	return &entryMaker{book, l.config(), l.running.nodes, map[string]ledger.Name{}, map[recordedNode]place{}}
}

func (m *entryMaker) entry(run *history.Run) ledger.Entry {
	submit := run.Submit.Unix()
	if submit <= 0 || submit > run.Start.Unix() {
		submit = run.Start.Unix()
	}
	e := ledger.Entry{
		Job:   m.job(run.Job),
		Claim: run.Claim(), Submit: submit,
		User: m.name(run.User), Group: m.group(run.Group), Tier: m.name(run.Tier), Outcome: m.name(string(run.Outcome)),
		Limit: int64(run.Limit / time.Second), Code: run.Code, Again: run.Again, Lost: run.LostSeconds(),
	}
	e.Part, e.Others = m.parts(run)
	if seconds, known := run.CPUSeconds(); known {
		e.Measure(seconds)
	}
	return e
}

func (m *entryMaker) parts(run *history.Run) (ledger.Part, ledger.Parts) {
	first, slot := recordedNode{run.Node, run.Owner, run.NodeSize, run.Score}, run.Slot()
	if len(run.Hosts) == 0 {
		return m.part(first, slot, 1), ""
	}
	var others []ledger.Part
	for _, host := range run.Hosts[1:] {
		others = append(others, m.part(recordedNode{node: host.Node}, slot, host.Slots))
	}
	return m.part(first, slot, run.Hosts[0].Slots), ledger.PackParts(others)
}

// part prices some slots of one size on one node.
func (m *entryMaker) part(where recordedNode, slot pool.Resources, slots int) ledger.Part {
	at := m.place(where, slot)
	return ledger.Part{Node: at.node, Owner: at.owner, Class: at.class, Score: at.score, Size: slot.Times(slots), Units: at.shares.Price(slot).Times(slots).Units}
}

func (m *entryMaker) job(id pool.GlobalJobID) ledger.Job {
	return ledger.Job{Queued: id.Queued, Cluster: id.Cluster, Proc: id.Proc, Schedd: m.name(id.Schedd)}
}

func (m *entryMaker) name(text string) ledger.Name {
	return m.book.Name(text[:min(len(text), history.MaxName)])
}

// place falls back on today's owner, size and score of the node, for records from before the site installed our config,
// and for a parallel job's further nodes.
func (m *entryMaker) place(key recordedNode, slot pool.Resources) place {
	if key.size.CPUs == 0 {
		key.size = pool.Resources{GPUs: slot.GPUs}
		if node := m.nodes[key.node]; node != nil {
			key.size = cmp.Or(node.size, key.size)
		}
	}
	at, known := m.places[key]
	if !known {
		owner := m.config.Canonical(key.owner)
		if owner == "" && key.node != "" {
			owner = m.config.OwnerOf(key.node)
		}
		class, score := m.config.ClassOf(key.node, key.size), key.score
		if node := m.nodes[key.node]; node != nil {
			score = cmp.Or(score, node.score)
		}
		at = place{m.name(key.node), m.name(owner), m.name(class.Name), class.Shares(), m.config.ScoreOf(key.node, score)}
		m.places[key] = at
	}
	return at
}

func (m *entryMaker) group(given string) ledger.Name {
	name, known := m.groups[given]
	if !known {
		name = m.name(groupOf(m.config, given))
		m.groups[given] = name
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

// noteStarts keeps what epoch records say of their jobs' starts. Entering the runs first leaves few starts in question.
func (m *entryMaker) noteStarts(runs []*history.Run) {
	for _, run := range runs {
		if run.Source != history.Epoch {
			continue
		}
		job, start := m.job(run.Job), run.Start.Unix()
		m.book.NoteEpoch(job.Schedd, run.End.Unix())
		if run.NeverRan {
			m.book.NoteFalseStart(job, start)
		}
		if previous := run.Previous.Unix(); previous > 0 && previous < start {
			m.book.NotePriorStart(ledger.PriorStart{Job: job, Start: previous, Next: start})
		}
	}
}
