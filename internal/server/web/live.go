package web

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"groupshare/internal/api"
)

// liveWait is well under the minute after which reverse proxies give up. live.js knows it.
const liveWait = 25 * time.Second

// pulse tells those who wait that a cycle has ended.
type pulse struct {
	mu sync.Mutex
	// stamp grows with each beat, and differs from any that an earlier run of the server gave out.
	stamp int64
	next  chan struct{}
}

func (p *pulse) beat(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.next != nil {
		close(p.next)
	}
	p.stamp, p.next = max(p.stamp+1, now.UnixMilli()), make(chan struct{})
}

func (p *pulse) current() (stamp string, next <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strconv.FormatInt(p.stamp, 10), p.next
}

// awaitChange answers once the page that asks is out of date, and at once to whoever may not see it.
func awaitChange(v *visit) error {
	stamp, next := v.h.pulse.current()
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
