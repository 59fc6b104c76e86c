package doctor

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"groupshare/internal/format/hostlist"
	"groupshare/internal/format/prose"
	"groupshare/internal/format/when"
	"groupshare/internal/htcondor"
	"groupshare/internal/pool"
)

const (
	// maxSkew is how far clocks may differ before limits and promised times noticeably slip.
	maxSkew = 30 * time.Second
	// shortestHistory is how long an access point's agent should be able to stay down with no run lost.
	shortestHistory = 24 * time.Hour
)

// allowReconfig is the line of HTCondor config that lets an access point's agent load a new map. It is not in the
// generated config, since who may do what in a pool is the site's decision.
const allowReconfig = "SCHEDD.ALLOW_ADMINISTRATOR = $(ALLOW_ADMINISTRATOR) condor@$(UID_DOMAIN)/$(FULL_HOSTNAME)"

// hosts lists the daemons of a role that groupshare should be on, and that pick chooses.
func (e *exam) hosts(role string, pick func(htcondor.Installation) bool) []string {
	var hosts []string
	for _, i := range e.Installations {
		managed := role != "execute" || i.Stamp != "" || e.Config.OwnerOf(i.Host) != ""
		if i.Role == role && managed && pick(i) {
			hosts = append(hosts, i.Host)
		}
	}
	return hosts
}

// missing is the level of something that is not there yet, which is as it should be while observing.
func (e *exam) missing() Level {
	if e.Status.Observe {
		return Warning
	}
	return Fault
}

func (e *exam) sources() {
	if e.PoolErr != nil {
		e.find(Fault, "Run doctor on the central manager, with condor_status on PATH.", "the pool cannot be read: %v", e.PoolErr)
	} else if e.NegotiatorErr != nil {
		e.find(Fault, "See that the negotiator runs, and lets this user READ.", "the negotiator cannot be asked: %v", e.NegotiatorErr)
	}
	if e.ServerErr != nil {
		e.find(Fault, "See that `groupshare serve` runs, and run doctor as root or with a viewer's token.", "the server cannot be asked: %v", e.ServerErr)
	}
	for _, source := range e.Status.Sources {
		if source.Stale {
			e.find(Fault, "See that it runs, and that the server's own user may read it.", "the server cannot read %s %s: %s", source.Kind, source.Name, source.Error)
		}
	}
}

var stampLine = regexp.MustCompile(`(?m)^GsConfig\w+ = "(\w+)"`)

func installAdvice(role string) string {
	return fmt.Sprintf("Put the output of `groupshare condor-config --role %s` into /etc/condor/config.d/99-groupshare-%[1]s.conf there, and run condor_reconfig.", role)
}

func (e *exam) condorConfig() {
	for _, role := range []string{"manager", "access", "execute"} {
		text, err := e.Config.CondorConfig(role)
		stamp := stampLine.FindStringSubmatch(text)
		if stamp == nil {
			e.find(Fault, "Report this as a bug.", "cannot generate the %s config: %v", role, err)
			continue
		}
		install := installAdvice(role)
		e.findOn(e.hosts(role, func(i htcondor.Installation) bool { return i.Stamp == "" }), e.missing(), install, "the %s config is missing", role)
		e.findOn(e.hosts(role, func(i htcondor.Installation) bool { return i.Stamp != "" && i.Stamp != stamp[1] }), Fault, install,
			"the %s config is from other settings or another release", role)
	}
	e.findOn(e.hosts("execute", func(i htcondor.Installation) bool { return i.Overridden }), Fault,
		"Find it with `condor_config_val -v START`, and have HTCondor read it before groupshare's file.", "a later file replaces START")
	e.findOn(e.hosts("execute", func(i htcondor.Installation) bool { return i.Unguarded && !i.Overridden }), Fault,
		"Add `&& GsAdmits` to that START: `condor_config_val -dump _START` lists them.", "a slot type's own START admits jobs whatever the node's directive")
}

func (e *exam) agents() {
	for _, where := range [][2]string{{"access", "access"}, {"execute", "node"}} {
		role, kind := where[0], where[1]
		var connected []string
		for _, agent := range e.Agents {
			if agent.Kind == kind && agent.Connected {
				connected = append(connected, agent.Host)
			}
		}
		heard := hostlist.NewIndex(connected)
		silent := e.hosts(role, func(i htcondor.Installation) bool {
			_, err := heard.Resolve(i.Host)
			return i.Stamp != "" && err != nil
		})
		e.findOn(silent, Fault, fmt.Sprintf("Check %s and the url and token in %s there. The agent's errors are in %s/%s.log. A schedd starts it only after a restart.",
			e.Config.HTCondor.Binary, e.Config.HTCondor.ClientConfig, e.Config.HTCondor.AgentDir, kind), "the %s agent is silent", kind)
		e.findOn(e.oldAgents(kind), Warning, "Install the server's release there; the agent restarts by itself within a minute.",
			"the %s agent is not at the server's version, %s", kind, e.Status.Version)
	}
	for _, agent := range e.Agents {
		if agent.Connected && agent.Problem != "" {
			e.findOn([]string{agent.Host}, Fault, e.agentRemedy(agent.Problem), "the %s agent says: %s", agent.Kind, agent.Problem)
		}
	}
}

func (e *exam) agentRemedy(problem string) string {
	if strings.Contains(problem, "condor_reconfig") {
		return "HTCondor's own account must be allowed to reconfigure the schedd. Add `" + allowReconfig + "` to HTCondor's config there, and run condor_reconfig."
	}
	return "HTCondor's own account must be able to write in " + e.Config.HTCondor.AgentDir + "."
}

func (e *exam) nodes() {
	var present, unowned, disobedient []string
	for _, i := range e.Installations {
		if i.Role == "execute" {
			present = append(present, i.Host)
			if e.Config.OwnerOf(i.Host) == "" {
				unowned = append(unowned, i.Host)
			}
		}
	}
	level := Warning
	if e.Config.Site.Enforce {
		level = Fault
	}
	e.findOn(unowned, level, "Add them to a group's nodes. Once the site enforces, a node that has our config and no owner admits nothing.", "no group owns these nodes")

	for _, claim := range e.Status.OwnerClaims {
		e.findOn([]string{claim.Nodes}, Warning, fmt.Sprintf("Mend the nodes' config, or run `groupshare confirm-owner %s '%s'`.", claim.Label, claim.Nodes),
			"the new label %s names another owner, and waits for your word", claim.Label)
	}

	index := hostlist.NewIndex(present)
	for _, group := range e.Config.GroupNames() {
		// The config's check has expanded them before.
		names, _ := hostlist.Expand(strings.Join(e.Config.Groups[group].Nodes, ","))
		absent := slices.DeleteFunc(names, func(name string) bool {
			_, err := index.Select(name)
			return !errors.Is(err, hostlist.ErrUnknown)
		})
		e.findOn(absent, Warning, "Start HTCondor there, or take them out of groups."+group+".nodes.", "these nodes of %s are absent from the collector", group)
	}
	for _, node := range e.Nodes {
		if node.Trouble == pool.Disobedient {
			disobedient = append(disobedient, node.Name)
		}
	}
	e.findOn(e.hosts("execute", func(i htcondor.Installation) bool { return i.Older }), Warning,
		"Install this release there, and its execute config. Until then they take no undeclared guests, and no preemptible ones on reserved cores.",
		"these nodes can only be lent whole, since their agent or config is older")
	e.findOn(disobedient, Fault, "Mend their config and their agents. Until then they count for no guarantee.", "these nodes do not follow their directives")
}

func (e *exam) epochHistory() {
	for _, c := range e.Collectors {
		host, keeps := []string{c.Host}, time.Duration(c.KeepsSeconds)*time.Second
		switch {
		case c.File == "":
			e.findOn(host, Fault, "Let no later file clear JOB_EPOCH_HISTORY.", "the epoch history is off, so no run reaches the ledger")
		case c.Problem != "":
			e.findOn(host, Fault, "HTCondor's own account must be able to read "+c.File+".", "runs are not being collected: %s", c.Problem)
		case keeps > 0 && keeps < shortestHistory:
			e.findOn(host, Warning, "Raise MAX_EPOCH_HISTORY_LOG or MAX_EPOCH_HISTORY_ROTATIONS.",
				"the epoch history reaches back only %s: runs are lost if the agent is down for longer", when.Roughly(keeps))
		}
	}
	if len(e.Gaps) > 0 {
		e.find(Warning, "`groupshare report gaps` lists them, and `groupshare import` can fill them from history files.", "the ledger has %s in the last week", prose.Count(len(e.Gaps), "gap"))
	}
}

func (e *exam) clocks() {
	const remedy = "Run chrony or another NTP client. Nodes judge promised times by their own clocks."
	if skew := e.Now.Sub(e.Status.Now).Abs(); skew > maxSkew {
		e.find(Fault, remedy, "this machine's clock is %s from the server's", when.Roughly(skew))
	}
	var skewed []string
	var worst float64
	for _, agent := range e.Agents {
		if skew := math.Abs(agent.SkewSeconds); agent.Connected && skew > maxSkew.Seconds() {
			skewed, worst = append(skewed, agent.Host), max(worst, skew)
		}
	}
	e.findOn(skewed, Fault, remedy, "clocks are up to %s from the server's", when.Roughly(time.Duration(worst)*time.Second))
}
