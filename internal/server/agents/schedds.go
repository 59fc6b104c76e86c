package agents

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/htcondor"
	"groupshare/internal/pool"
	"groupshare/internal/store"
)

// scheddPatience is how long a schedd may take to show in the collector: twice HTCondor's usual SCHEDD_INTERVAL.
const scheddPatience = 10 * time.Minute

// scheddHosts holds the hosts on which the collector has ever shown each schedd. One with a standby has several.
var scheddHosts = store.Table[[]string]("schedd-hosts")

// schedds is what decides whose runs an access point may hand in. It belongs to Hosts.mu.
type schedds struct {
	hosts map[string][]string
	// listed is when the collector last answered.
	listed time.Time
	// doubted holds, by host and history file, since when its deliveries have had runs of another's schedd.
	doubted map[string]time.Time
}

// SeeSchedds notes on which hosts the collector showed the schedds at a time. Only one may run at a time.
func (h *Hosts) SeeSchedds(shown []htcondor.Schedd, at time.Time) error {
	changed := map[string][]string{}
	h.mu.Lock()
	h.schedds.listed = at
	for _, schedd := range shown {
		name, machine := strings.ToLower(schedd.Name), strings.ToLower(schedd.Machine)
		if known := h.schedds.hosts[name]; machine != "" && !slices.Contains(known, machine) {
			changed[name] = append(slices.Clip(known), machine)
			h.schedds.hosts[name] = changed[name]
		}
	}
	h.mu.Unlock()
	if len(changed) == 0 {
		return nil
	}
	return h.Store.Update(func(tx *store.Tx) error {
		for name, hosts := range changed {
			if err := scheddHosts.Put(tx, name, hosts); err != nil {
				return err
			}
		}
		return nil
	})
}

// runsOn goes by the collector's word, and for a schedd that it never showed by HTCondor's way of naming them.
func (s *schedds) runsOn(schedd, host string) bool {
	schedd = strings.ToLower(schedd)
	if hosts := s.hosts[schedd]; hosts != nil {
		return slices.Contains(hosts, host)
	}
	return schedd == host || strings.HasSuffix(schedd, "@"+host)
}

// Screen lets an access point hand in only the runs of its own schedds. A delivery with others is refused, and so
// stays in the agent's spool, until the collector has had time to show a new schedd. After that the others become a
// gap, so that they do not hold up the host's own runs for good.
func (h *Hosts) Screen(deliver api.Handler[api.Delivery, api.DeliveryAck]) api.Handler[api.Delivery, api.DeliveryAck] {
	return func(ctx context.Context, caller api.Caller, in api.Delivery) (api.DeliveryAck, error) {
		if caller.Role == api.Admin {
			return deliver(ctx, caller, in)
		}
		from := in.Collector
		if err := h.mayActAs(caller, api.AccessKind, from.Host); err != nil {
			return api.DeliveryAck{}, err
		}
		// The books join the two names, and ap1 must not reach the records of ap10.
		if strings.Contains(from.Host, "/") || from.File != "" && !path.IsAbs(from.File) {
			return api.DeliveryAck{}, api.Invalidf("collector.host must be a host's name, and collector.file an absolute path")
		}
		own, foreign, waited := h.partRuns(in)
		if len(foreign) == 0 {
			return deliver(ctx, caller, in)
		}
		fault := fmt.Sprintf("the collector does not show the schedd %.80q on %s", foreign[0].Job.Schedd, from.Host)
		if !waited {
			from.Problem, from.Through = "its runs wait, since "+fault, time.Time{}
			if _, err := deliver(ctx, caller, api.Delivery{Collector: from}); err != nil {
				return api.DeliveryAck{}, err
			}
			return api.DeliveryAck{}, api.Errorf(http.StatusForbidden, "an access point may hand in only its own runs, and %s", fault)
		}
		ends := func(a, b api.Run) int { return a.End.Compare(b.End) }
		in.Runs, in.Gaps = own, append(in.Gaps, api.Gap{
			From: slices.MinFunc(foreign, ends).End, Until: slices.MaxFunc(foreign, ends).End, Records: len(foreign), Reason: "runs were refused: " + fault,
		})
		return deliver(ctx, caller, in)
	}
}

// partRuns also says whether the collector has had its time to show the schedds of the foreign runs.
func (h *Hosts) partRuns(in api.Delivery) (own, foreign []api.Run, waited bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	host := strings.ToLower(in.Collector.Host)
	for _, run := range in.Runs {
		// The books refuse a run with no job, and say so.
		if run.Job == (pool.GlobalJobID{}) || h.schedds.runsOn(run.Job.Schedd, host) {
			own = append(own, run)
		} else {
			foreign = append(foreign, run)
		}
	}
	source := host + in.Collector.File
	if len(foreign) == 0 {
		delete(h.schedds.doubted, source)
		return own, nil, false
	}
	if h.schedds.doubted[source].IsZero() {
		h.schedds.doubted[source] = h.Now()
	}
	return own, foreign, h.schedds.listed.Sub(h.schedds.doubted[source]) > scheddPatience
}
