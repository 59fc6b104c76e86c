package hook

import (
	"testing"
	"time"
)

var noon = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

func TestCheckResults(t *testing.T) {
	for _, c := range []struct {
		result CheckResult
		want   string
	}{
		{CheckResult{State: "DOWN", StateType: "HARD"}, "host firing critical"},
		{CheckResult{State: "UNREACHABLE", StateType: "HARD"}, "host firing unknown"},
		{CheckResult{Service: "disk", State: "warning", StateType: "hard", Notification: "PROBLEM"}, "disk firing warning"},
		{CheckResult{Service: "disk", State: "OK", StateType: "SOFT"}, "disk resolved "},
		{CheckResult{Service: "disk", State: "CRITICAL", StateType: "SOFT"}, ""},
		{CheckResult{Service: "disk", State: "OK", StateType: "HARD", Notification: "FLAPPINGSTART"}, ""},
	} {
		c.result.Host = "b1"
		finding, matters, err := c.result.Finding(noon)
		if got := finding.Check + " " + finding.Status + " " + finding.Severity; err != nil || matters != (c.want != "") || matters && got != c.want {
			t.Errorf("%+v: got %q, %v, %v; want %q", c.result, got, matters, err, c.want)
		}
	}
}
