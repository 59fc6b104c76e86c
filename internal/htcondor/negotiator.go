package htcondor

import (
	"context"
	"errors"
	"strings"
)

// NegotiatorGroups returns GROUP_NAMES as the negotiator advertises it under our config, and nothing
// under any other. It fails if the collector knows no negotiator.
func (t *Tools) NegotiatorGroups(ctx context.Context) ([]string, error) {
	out, err := t.Run(ctx, nil, "condor_status", "-negotiator", "-af", `strcat(GsGroupNames ?: "", ",")`)
	if err != nil {
		return nil, err
	}
	if len(out) == 0 {
		return nil, errors.New("the collector knows no negotiator")
	}
	return strings.Fields(strings.ReplaceAll(string(out), ",", " ")), nil
}

// ReloadSchedd makes this host's schedd read the map files again. The caller needs ADMINISTRATOR
// authorization there. A schedd skips a file whose time, in whole seconds, has not changed.
func (t *Tools) ReloadSchedd(ctx context.Context) error {
	_, err := t.Run(ctx, nil, "condor_reconfig", "-daemon", "schedd")
	return err
}
