package agent

import (
	"context"

	"groupshare/internal/agent/collect"
)

// collectRuns spools the access point's runs and delivers them, until ctx ends. It needs no server to begin.
func collectRuns(ctx context.Context, o Options) {
	collect.Run(ctx, collect.Options{Host: o.Host, Dir: o.Dir, File: o.EpochHistory, Connect: o.Connect, Log: o.Log.Named("collect"), Now: o.Now})
}
