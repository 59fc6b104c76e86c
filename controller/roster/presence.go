package roster

import (
	"cmp"
	"time"

	"groupshare/conf"
	"groupshare/internal/pool"
)

// forgetGoneAfter is how long a node that is gone stays listed.
const forgetGoneAfter = 30 * 24 * time.Hour

// Agents is what the roster needs to know of the nodes' agents.
type Agents interface {
	// Silent reports whether a node's agent has not been heard for a span, through which the server ran.
	Silent(node string, now time.Time, span time.Duration) bool
	// Connected reports whether it is waiting for news.
	Connected(node string, now time.Time) bool
}

// presence is what the roster needs to judge whether nodes are there and obey.
type presence struct {
	Agents
	now                   time.Time
	goneAfter, obeyWithin time.Duration
	// steering says that nodes are being told their directives.
	steering bool
}

// See takes in a reading, unless it was the last. steering says that nodes are being told their directives.
func (r *Roster) See(read *Reading, config *conf.Config, now time.Time, steering bool) {
	if read == r.reading {
		return
	}
	r.reading = read
	p := &presence{r.agents, now, config.Server.GoneAfter.Duration, config.Server.ObeyWithin.Duration, steering}
	if !read.answered {
		for _, known := range r.nodes {
			known.missingSince, known.behindSince = time.Time{}, time.Time{}
		}
		return
	}
	listed := make(map[string]bool, len(read.nodes))
	for i := range read.nodes {
		node := &read.nodes[i]
		listed[node.Name] = true
		known := r.entry(node.Name)
		// A node that lost power stays in the collector for a quarter of an hour.
		if !node.Heard.IsZero() && p.now.Sub(node.Heard) > p.goneAfter && p.Silent(node.Name, p.now, p.goneAfter) {
			known.update(*node)
			known.markGone(p.now)
		} else {
			known.seen(*node, p)
		}
	}
	for name, known := range r.nodes {
		if !listed[name] && !known.missed(read, p) {
			r.forget(name)
		}
	}
}

func (k *knownNode) seen(node pool.Node, p *presence) {
	// A node whose attributes move is following, though the collector may show it a step behind.
	following := node.Advertised == k.Directive || node.Advertised != k.Node.Advertised && k.Node.Trouble != pool.Disobedient
	switch {
	case !p.steering || k.Directive.Mode == "" || following:
		k.behindSince = time.Time{}
	case k.behindSince.IsZero():
		k.behindSince = p.now
	}
	// Some releases of HTCondor show a change only with the node's next periodic ad, so only a later ad counts.
	heardSince := node.Heard.IsZero() || node.Heard.After(k.behindSince)
	behind := !k.behindSince.IsZero() && p.now.Sub(k.behindSince) >= p.obeyWithin && (heardSince || !p.Connected(node.Name, p.now))
	// A dead agent's last directive may equal the present one by chance; that is no recovery.
	still := k.Node.Trouble == pool.Disobedient && p.steering && k.Directive.Mode != "" && (!following || !p.Connected(node.Name, p.now))
	if behind || still {
		node.Trouble = pool.Disobedient
	}
	k.update(node)
	k.listed, k.missingSince, k.GoneSince = p.now, time.Time{}, time.Time{}
}

// missed counts an absence, and reports whether the node is still worth listing.
func (k *knownNode) missed(read *Reading, p *presence) bool {
	k.behindSince = time.Time{}
	if k.missingSince.IsZero() {
		k.missingSince = p.now
	}
	if p.now.Sub(k.missingSince) >= p.goneAfter && hasRun(read.collectorStarted, p.now, p.goneAfter) {
		k.markGone(p.now)
	}
	// A collector that has restarted knows nothing of the node yet, so its last data stands. Any other was told that it left.
	if hasRun(read.collectorStarted, k.listed, 0) || hasRun(read.collectorStarted, p.now, p.goneAfter) {
		k.empty(cmp.Or(k.Node.Trouble, pool.Left))
	}
	return k.GoneSince.IsZero() || k.Directive.Owner != "" && p.now.Sub(k.GoneSince) < forgetGoneAfter
}

func (k *knownNode) markGone(now time.Time) {
	if k.GoneSince.IsZero() {
		k.GoneSince, k.dirty = now.UTC(), true
	}
	k.empty(pool.Gone)
}

func (k *knownNode) empty(why pool.Trouble) {
	k.Node.Trouble, k.Node.Runs, k.Node.Free, k.Node.ClaimedIdle = why, nil, pool.Resources{}, 0
}

func (k *knownNode) update(node pool.Node) {
	k.dirty = k.dirty || node.Total != k.Node.Total || node.Widest != k.Node.Widest || node.Trouble != k.Node.Trouble ||
		node.Older != k.Node.Older || node.Indivisible != k.Node.Indivisible
	k.Node = node
}
