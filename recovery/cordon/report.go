package cordon

import (
	"cmp"
	"net"
	"slices"
	"strings"
	"time"

	"groupshare/conf"
)

const (
	// maxCordons bounds what monitors, and what admins, can make us keep of one node.
	maxCordons = 64
	// retryWindow is how long Alertmanager may go on delivering a message about an earlier spell of a problem.
	retryWindow = 15 * time.Minute
)

// Receipt counts the alerts of one message by what became of them.
type Receipt struct{ Cordoned, Waiting, Resolved, Ignored, Unknown, Truncated int }

// mark is the newest that has been heard of a check.
type mark struct {
	key
	Order    int64     `json:"order"`
	Began    int64     `json:"began,omitempty"`
	Resolved bool      `json:"resolved,omitempty"`
	Heard    time.Time `json:"heard"`
}

// binds reports whether the mark can still make a message count as late. It ends, so that a monitor whose clock
// was put back is heard again. NHC stamps with the failing node's own clock, and its calls cross only when a hung
// server wakes up and reads them all at once.
func (m mark) binds(now time.Time) bool {
	if kindOf(m.Source) == "nhc" {
		return now.Sub(m.Heard) < time.Minute
	}
	return now.Sub(m.Heard) < 24*time.Hour
}

// Report takes in alerts, sent with the token named by. Call Settle soon after.
func (b *Book) Report(alerts []Alert, by string, now time.Time) Receipt {
	var receipt Receipt
	for _, alert := range alerts {
		if alert.leftOut > 0 {
			receipt.Truncated = alert.leftOut
			b.noteTruncation(alert.Source, alert.leftOut, now)
		}
		name := b.nodeOf(alert)
		node, err := b.index.Resolve(name)
		if r := b.departed(name); err != nil && r != nil {
			node, err = r.name, nil
		}
		if err != nil {
			receipt.Unknown++
			b.noteUnknown(name, err, alert, by, now)
			continue
		}
		switch b.take(node, alert, by, now) {
		case Active:
			receipt.Cordoned++
		case Waiting:
			receipt.Waiting++
		case Recovering:
			receipt.Resolved++
		default:
			receipt.Ignored++
		}
	}
	return receipt
}

// nodeOf returns the name in the alert's first label for a node. But an address, or an instance, may be only where
// the monitor asked: if that is no node, a later label counts.
func (b *Book) nodeOf(alert Alert) string {
	name := hostOf(alert.node)
	if name != "" {
		return name
	}
	for _, label := range b.config.Recovery.NodeLabels {
		host := hostOf(alert.labels[label])
		if host == "" {
			continue
		}
		name = host
		if _, err := b.index.Resolve(host); err == nil || b.departed(host) != nil || label != "instance" && net.ParseIP(host) == nil {
			break
		}
	}
	return name
}

// departed returns the record of a node that has left the pool, if name is exactly its name.
func (b *Book) departed(name string) *record {
	if _, present := b.machines[name]; present {
		return nil
	}
	return b.records[name]
}

// take applies one alert, and returns the state that it leads to; empty if it changes nothing.
func (b *Book) take(node string, alert Alert, by string, now time.Time) State {
	want, wanted := b.judge(alert)
	if !alert.resolved && !wanted && alert.severity == inconclusive {
		return ""
	}
	// Where a check has one state at a time, even a harmless one makes an older problem late.
	tells := wanted || alert.order != 0 && (alert.resolved || !repeats(alert.Source))
	if b.records[node] == nil && !tells {
		return ""
	}
	r := b.record(node)
	c := r.find(alert.key)
	resumed := wanted && r.resumes(alert)
	if (tells || c != nil) && b.late(r, c, alert, wanted, now) {
		return ""
	}
	if wanted {
		if resumed && c != nil && !r.failing() {
			r.Failures = max(0, r.Failures-1) // it is the same failure, which raise counts again
		}
		return b.raise(r, c, alert, want, by, now)
	}
	// A problem that sinks below every rule, as from critical to warning, is over for us.
	if c == nil || !c.failing() {
		return ""
	}
	if c.Source == blackHole && c.State == Active {
		b.lift(r, c, "no black hole after all: the same users' jobs fail on other nodes too", by, now)
		r.Failures = max(0, r.Failures-1)
	} else {
		b.resolve(r, c, "resolved", by, now)
	}
	return Recovering
}

// resumes reports whether a firing alert takes back the end of its spell. Alertmanager resolves every alert when
// Prometheus pauses, and then fires again with the first start.
func (r *record) resumes(alert Alert) bool {
	return alert.began != 0 && slices.ContainsFunc(r.Marks, func(m mark) bool { return m.key == alert.key && m.Resolved && m.Began == alert.began })
}

// late reports whether a newer message about the check has come already, and otherwise remembers this one.
func (b *Book) late(r *record, c *cordon, alert Alert, firing bool, now time.Time) bool {
	if alert.order == 0 {
		return false
	}
	newest := mark{alert.key, alert.order, alert.began, !firing, now.UTC()}
	if i := slices.IndexFunc(r.Marks, func(m mark) bool { return m.key == alert.key }); i >= 0 {
		last := r.Marks[i]
		newer := alert.order > last.Order || alert.order == last.Order && !firing && !last.Resolved
		// Such a source is believed when it fires, since it will not say so again for hours. Only a later end ends that.
		believed := firing && repeats(alert.Source) && (alert.began >= last.Began || last.Resolved && now.Sub(last.Heard) >= retryWindow)
		if believed && !newer {
			if newest.Order = last.Order; last.Resolved {
				newest.Order++
			}
		} else if !newer && last.binds(now) {
			// An older word that agrees with the newest is a repeat. It keeps the cordon fresh, but changes no action.
			return firing == last.Resolved || alert.order < last.Order && !b.stillAsks(c, alert)
		}
		r.Marks = slices.Delete(r.Marks, i, i+1)
	}
	r.Marks = append(r.Marks[max(0, len(r.Marks)+1-2*maxCordons):], newest)
	// Every healthy node reports after every run of NHC, which must cost no write.
	if kindOf(alert.Source) != "nhc" {
		b.touch(r)
	}
	return false
}

func (b *Book) stillAsks(c *cordon, alert Alert) bool {
	want, _ := b.judge(alert)
	return c != nil && c.failing() && c.request().equal(want)
}

// raise opens or renews the cordon c of a firing alert.
func (b *Book) raise(r *record, c *cordon, alert Alert, want demand, by string, now time.Time) State {
	if c == nil {
		if r.count(true) >= maxCordons {
			return ""
		}
		c = &cordon{key: alert.key, demand: want, State: Waiting, Since: now.UTC()}
		r.Cordons = append(r.Cordons, c)
	}
	c.Check, c.Why, c.By, c.Heard, c.Silent, c.Expires = alert.check, alert.message, by, now.UTC(), false, time.Time{}
	if life := cmp.Or(alert.ttl, b.silence(c.Source).ExpireAfter.Duration); life > 0 {
		c.Expires = c.Heard.Add(life)
	}
	b.touch(r)

	switch {
	case c.State == Waiting:
		c.demand = want
	case c.State == Active && want.equal(c.demand):
		c.Wanted, c.WaitsFor = nil, ""
	case c.covers(want):
		c.Wanted = &want
		b.admit(r, c, by, now)
	default:
		if c.State != Active {
			r.countFailure()
			c.State, c.Returns = Active, time.Time{}
		}
		c.Wanted = &want
	}
	if c.pending() {
		b.tryAdmit(r, c, by, now)
	}
	b.clockDowntime(r, now)
	return c.State
}

// silence returns the times of a source; zero for one that is no monitor.
func (b *Book) silence(source string) conf.Silence {
	sources := &b.config.Recovery.Sources
	switch kindOf(source) {
	case "alertmanager":
		return sources.Alertmanager
	case "grafana":
		return sources.Grafana
	case "zabbix":
		return sources.Zabbix
	case "nagios":
		return sources.Nagios
	case "icinga":
		return sources.Icinga
	case "nhc":
		return sources.NHC
	case "json":
		return sources.JSON
	}
	return conf.Silence{}
}

func kindOf(source string) string {
	kind, _, _ := strings.Cut(source, ":")
	return kind
}

func repeats(source string) bool {
	return kindOf(source) == "alertmanager" || kindOf(source) == "grafana"
}
