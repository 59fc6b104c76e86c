package api

import (
	"net"
	"net/http"
	"sync"

	"golang.org/x/time/rate"
)

// Requests a second, and at once. One token may serve every agent or every alert of a pool of 10,000 nodes.
const (
	tokenRate, tokenBurst     = 5000, 50_000
	addressRate, addressBurst = 100, 1000
	maxTracked                = 100_000
)

type limiter struct {
	mu      sync.Mutex
	buckets map[string]*rate.Limiter
}

func newLimiter() *limiter { return &limiter{buckets: map[string]*rate.Limiter{}} }

func (l *limiter) allow(key string, perSecond rate.Limit, burst int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	bucket := l.buckets[key]
	if bucket == nil {
		if len(l.buckets) >= maxTracked {
			clear(l.buckets)
		}
		bucket = rate.NewLimiter(perSecond, burst)
		l.buckets[key] = bucket
	}
	return bucket.Allow()
}

// Throttle counts a request against its caller's rate, or its address's if it has no valid token.
func (m *Mux) Throttle(r *http.Request, caller Caller) error {
	key, perSecond, burst := "token "+caller.Name, rate.Limit(tokenRate), tokenBurst
	switch caller.Role {
	case "":
		host, _, _ := net.SplitHostPort(r.RemoteAddr)
		key, perSecond, burst = "address "+host, addressRate, addressBurst
	case User, NodeAgent:
		perSecond, burst = addressRate, addressBurst
	}
	if !m.limiter.allow(key, perSecond, burst) {
		return Errorf(http.StatusTooManyRequests, "too many requests: the limit is %v a second", perSecond)
	}
	return nil
}
