package web

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"groupshare/internal/api"
)

// liveWait is well under the minute after which reverse proxies give up. live.js knows it.
const liveWait = 25 * time.Second

// lastCycle returns a stamp that changes with each cycle and each run of the server, and a channel that closes when it does.
func (h *Handler) lastCycle() (stamp string, next <-chan struct{}) {
	ended, next := h.Cycles.Ended()
	return strconv.FormatInt(h.started.UnixMilli()+int64(ended), 10), next
}

// awaitChange answers once the page that asks is out of date, and at once to whoever may not see it.
func awaitChange(v *visit) error {
	stamp, next := v.h.lastCycle()
	if _, err := api.GetStatus.Call(v.ctx, v.conn, api.None{}); err == nil && v.Param("after") == stamp {
		select {
		case <-next:
		case <-time.After(liveWait):
		case <-v.ctx.Done():
		}
	}
	v.w.WriteHeader(http.StatusNoContent)
	return nil
}

// Stale says why the figures may be old, or nothing if they are fresh.
func (v *visit) Stale() string {
	if v.Status == nil {
		return ""
	}
	var causes []string
	// A cycle may take as long as its queries may, twice over: the collector's, then the schedds'.
	if due := v.config.Next(v.config.Server.Schedule, v.Status.Cycle); v.now.Sub(due) > 2*v.config.Server.QueryTimeout.Duration {
		causes = append(causes, "the last cycle ran "+v.Relative(v.Status.Cycle))
	}
	for _, source := range v.Status.Sources {
		name := "the " + source.Kind
		if source.Name != source.Kind {
			name += " " + source.Name
		}
		switch {
		case !source.Stale || source.Kind == "members":
		case source.LastGood.IsZero():
			causes = append(causes, name+" has not answered")
		default:
			causes = append(causes, name+" last answered "+v.Relative(source.LastGood))
		}
	}
	return v.Sentence(strings.Join(causes, "; "))
}
