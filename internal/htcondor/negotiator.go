package htcondor

import (
	"context"
	"errors"
	"strings"
	"time"
)

// NegotiatorInfo is what the negotiators say of themselves.
type NegotiatorInfo struct {
	// Groups is GROUP_NAMES, which they advertise only under our config.
	Groups []string
	// Cycle is when the last finished cycle began; zero if there was none.
	Cycle time.Time
}

// Negotiator fails if the collector knows no negotiator. After a failover it may know two.
func (t *Tools) Negotiator(ctx context.Context) (NegotiatorInfo, error) {
	var info NegotiatorInfo
	known := false
	err := t.query(ctx, status("-negotiator"), columns("GsGroupNames", "LastNegotiationCycleTime0"), func(r *row) {
		known = true
		info.Groups = append(info.Groups, strings.Fields(strings.ReplaceAll(r.text(), ",", " "))...)
		if began := r.time(); began.After(info.Cycle) {
			info.Cycle = began
		}
	})
	if err == nil && !known {
		err = errors.New("the collector knows no negotiator")
	}
	return info, err
}

// ReloadSchedd makes this host's schedd read the map files again. The caller needs ADMINISTRATOR
// authorization there. A schedd skips a file whose time, in whole seconds, has not changed.
func (t *Tools) ReloadSchedd(ctx context.Context) error {
	_, err := t.Run(ctx, nil, "condor_reconfig", "-daemon", "schedd")
	return err
}
