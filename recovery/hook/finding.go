// Package hook sends the findings of monitors that run a command: Nagios, Icinga and NHC.
package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"groupshare/internal/api"
)

// ErrGaveUp says that the server took no finding in the time allowed.
var ErrGaveUp = errors.New("gave up")

// Finding is an alert in the format of the plain hook, from a monitor that runs a command.
type Finding struct {
	Node     string `json:"node"`
	Check    string `json:"check"`
	Status   string `json:"status"`
	Severity string `json:"severity,omitempty"`
	Message  string `json:"message,omitempty"`
	// Time lets the server put calls that cross in their order.
	Time time.Time `json:"time"`
}

// CheckResult is what Nagios and Icinga tell a command.
type CheckResult struct {
	Host, Service, State, StateType, Notification, Output string
}

// Finding translates the result, and reports whether it says anything of the node's health.
func (r CheckResult) Finding(now time.Time) (finding Finding, matters bool, err error) {
	// A host that is unreachable hides behind a fault elsewhere, and may be well.
	severity, known := map[string]string{
		"UP": "", "OK": "", "WARNING": "warning", "DOWN": "critical", "CRITICAL": "critical", "UNKNOWN": "unknown", "UNREACHABLE": "unknown",
	}[strings.ToUpper(r.State)]
	soft := strings.EqualFold(r.StateType, "SOFT")
	switch {
	case strings.TrimSpace(r.Host) == "":
		return finding, false, errors.New("--host is needed")
	case !known:
		return finding, false, fmt.Errorf("--state is %q, want UP, DOWN, UNREACHABLE, OK, WARNING, CRITICAL or UNKNOWN", r.State)
	case !soft && !strings.EqualFold(r.StateType, "HARD"):
		return finding, false, fmt.Errorf("--state-type is %q, want SOFT or HARD", r.StateType)
	}
	finding = Finding{Node: r.Host, Check: cmp.Or(r.Service, "host"), Status: statusWord(severity != ""), Severity: severity, Message: r.Output, Time: now}
	notification := strings.ToUpper(r.Notification)
	// A soft recovery counts: Nagios reports one for a service that was hard critical while its host was down.
	return finding, (!soft || severity == "") && (notification == "" || notification == "PROBLEM" || notification == "RECOVERY"), nil
}

// NHCFinding is the result of a run of NHC. Its call for a clean run names no check, so all its checks are one.
func NHCFinding(host string, failed bool, message string, now time.Time) Finding {
	return Finding{Node: host, Check: "nhc", Status: statusWord(failed), Message: message, Time: now}
}

func statusWord(failed bool) string {
	if failed {
		return "firing"
	}
	return "resolved"
}

// Send delivers the finding. It tries until the time is up.
func (f Finding) Send(ctx context.Context, conn api.Conn, hook api.Hook, sender string, timeout time.Duration) (api.HookReceipt, error) {
	body, err := json.Marshal(f)
	if err != nil {
		return api.HookReceipt{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for pause := 250 * time.Millisecond; ; pause = min(2*pause, 4*time.Second) {
		receipt, err := hook.Call(ctx, conn, api.HookMessage{Sender: sender, Body: body})
		if err == nil || !worthRetrying(err) {
			return receipt, err
		}
		select {
		case <-ctx.Done():
			return receipt, fmt.Errorf("%w after %s: %w", ErrGaveUp, timeout, err)
		case <-time.After(pause):
		}
	}
}

func worthRetrying(err error) bool {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal.Status >= http.StatusInternalServerError || refusal.Status == http.StatusTooManyRequests
	}
	// A token file that cannot be read will not mend itself.
	return !errors.As(err, new(*fs.PathError))
}
