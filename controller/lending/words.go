package lending

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"groupshare/controller/tuning"
	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/format/prose"
	"groupshare/internal/format/when"
)

// explain puts the evidence of a proposal in words.
func explain(p proposal) (text string) {
	e := p.Evidence
	span, back := when.Roughly(e.Until.Sub(e.From).Round(time.Second)), when.Roughly(time.Duration(p.ReturnSeconds)*time.Second)
	cores := fmt.Sprintf("%s (on %s)", prose.Count(p.Cores, "more core"), abbreviate(p.Nodes))
	if p.To < p.From {
		text = fmt.Sprintf("In the last %s, %s kept recalling its cores%s, for %s core-hours, and its jobs waited %s core-hours. "+
			"At %d%% it keeps %s reserved, where a recall can take up to %s.",
			span, p.Group, ofClass(p.Class), figure(e.RecalledCoreHours), figure(e.Waited[0].CoreHours), p.To, cores, back)
	} else {
		text = fmt.Sprintf("In the last %s, %s core-hours stood idle on the cores%s that %s reserves beyond its guarantee, "+
			"and others were waiting for %s of them. Who waited, in core-hours: %s. At %d%% it lends %s. "+
			"When %[4]s has jobs waiting they are recalled, and are free of guests within %[9]s at most.",
			span, figure(e.IdleCoreHours), ofClass(p.Class), p.Group, figure(e.WantedCoreHours), describeWaits(e.Waited), p.To, cores, back)
	}
	if e.PreemptibleCoreHours > 0 {
		text += fmt.Sprintf(" Preemptible guests, which are evicted when its own jobs wait, could have used up to %s core-hours of all "+
			"its idle reserved cores, the guarantee included. `groupshare terms %s --preemptible on` allows them.", figure(e.PreemptibleCoreHours), p.Group)
	}
	return text
}

// ofClass follows a ratio or some cores, which are the whole group's if the class is empty.
func ofClass(class string) string {
	if class == "" {
		return ""
	}
	return " of class " + class
}

func describeWaits(waits []tuning.Wait) string {
	const named = 5
	var parts []string
	for _, w := range waits[:min(len(waits), named)] {
		parts = append(parts, w.Group+" "+figure(w.CoreHours))
	}
	if len(waits) > named {
		parts = append(parts, "and "+prose.Count(len(waits)-named, "other group"))
	}
	return strings.Join(parts, ", ")
}

// abbreviate names nodes in a line or two, however many they are.
func abbreviate(nodes []string) string {
	const longest = 160
	if list := hostlist.Compress(nodes); len(list) <= longest || len(nodes) <= 3 {
		return list
	}
	return hostlist.Compress(nodes[:3]) + " and others"
}

// figure writes a number whole, or with two digits if it is small.
func figure(x float64) string {
	if x >= 10 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', 2, 64)
}

func describeRatio(class string, from, to int) string {
	return fmt.Sprintf("ratio%s from %d%% to %d%%", ofClass(class), from, to)
}

func describeStay(class string, ratio int) string {
	return fmt.Sprintf("the ratio%s stays at %d%%", ofClass(class), ratio)
}

func describeCaller(c api.Caller) string {
	if c.Role == api.Admin {
		return c.Name + ", an admin, in the owners' place"
	}
	return c.Name
}

// describeEnd says why a proposal can no longer be decided.
func (b Book) describeEnd(p proposal) string {
	switch p.State {
	case stateOpen, stateExpired:
		return fmt.Sprintf("proposal %d expired at %s", p.ID, b.moment(p.Expires))
	case stateWithdrawn:
		return fmt.Sprintf("proposal %d was withdrawn at %s: %s", p.ID, b.moment(p.Decision.Time), p.Decision.Why)
	}
	return fmt.Sprintf("proposal %d was already %s by %s at %s", p.ID, p.State, p.Decision.Who, b.moment(p.Decision.Time))
}

func (b Book) moment(t time.Time) string {
	return t.In(b.Config.Location()).Format(when.Layout)
}

// url is the address of a page of the dashboard.
func (b Book) url(path string) string {
	scheme := "http://"
	if b.Config.Server.TLSCert != "" {
		scheme = "https://"
	}
	return strings.TrimRight(cmp.Or(b.Config.Server.PublicURL, scheme+b.Config.Server.Listen), "/") + path
}
