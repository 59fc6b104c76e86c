package doctor

import (
	"fmt"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
	"groupshare/internal/htcondor"
)

// nextUpgradeStep names the first step of the changelog's list that is not done. With no upgrade under way it finds nothing.
func (f *Facts) nextUpgradeStep() []Finding {
	next := func(step int, hosts []string, remedy string) []Finding {
		return []Finding{{
			Level: Warning, Check: "upgrade", Hosts: hostlist.Compress(hosts), Remedy: remedy,
			Problem: fmt.Sprintf("an upgrade is under way, and step %d of the changelog is next", step),
		}}
	}
	if f.Status.Version != "" && f.Version != "" && f.Status.Version != f.Version {
		return next(2, nil, fmt.Sprintf("The controller runs %s, and this command is %s. Install the new package on the central manager, and restart the controller.",
			f.Status.Version, f.Version))
	}
	if hosts := append(f.oldAgents(api.AccessKind), f.accessPointsToJoin()...); len(hosts) > 0 {
		return next(3, hosts, "On these access points, replace the agent's token with one from `groupshare token create access-points --role access`, "+
			"and install the new package. The agent restarts by itself within a minute.")
	}
	if hosts := f.oldAgents(api.NodeKind); len(hosts) > 0 {
		return next(4, hosts, "Install the new package on these nodes. The agent restarts by itself within a minute.")
	}
	e := exam{Facts: f}
	for i, role := range []string{"execute", "access", "manager"} {
		if hosts := e.hosts(role, func(i htcondor.Installation) bool { return conf.IsEarlierStamp(i.Stamp) }); len(hosts) > 0 {
			return next(5+i, hosts, installAdvice(role))
		}
	}
	return nil
}

// oldAgents lists the hosts whose agents of a kind are connected, and not at the server's version.
func (f *Facts) oldAgents(kind string) (hosts []string) {
	for _, agent := range f.Agents {
		if agent.Kind == kind && agent.Connected && agent.Version != f.Status.Version {
			hosts = append(hosts, agent.Host)
		}
	}
	return hosts
}

func (f *Facts) accessPointsToJoin() (hosts []string) {
	for _, host := range f.Hosts {
		if host.Kind == api.AccessKind && host.State == api.HostNotJoined {
			hosts = append(hosts, host.Host)
		}
	}
	return hosts
}
