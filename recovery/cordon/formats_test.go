package cordon

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

const (
	mixedMessage = `{"version":"4","status":"firing","truncatedAlerts":7,"notification_reason":"new","alerts":[
		{"status":"firing","labels":{"alertname":"DiskFull","severity":"critical","instance":"b1:9100","mount":"/a"},
		 "annotations":{"summary":"<b>full</b>\n\u001b[2J"},"startsAt":"2027-03-01T11:00:00Z","endsAt":"0001-01-01T00:00:00Z"},
		{"status":"resolved","labels":{"alertname":"DiskFull","severity":"critical","instance":"b1:9100","mount":"/b"},
		 "startsAt":"2027-03-01T11:00:00Z","endsAt":"2027-03-01T11:30:00Z"},
		{"status":"firing","labels":{"alertname":"Probe","severity":"critical","instance":"https://B2.example.org:443/x"}},
		{"status":"firing","labels":{"alertname":"Kube","severity":"critical","node":"b3","instance":"10.0.0.1:8080"}},
		{"status":"firing","labels":{"alertname":"Watchdog","severity":"none"}}]}`
	grafanaTest = `{"version":"1","orgId":1,"state":"alerting","alerts":[
		{"status":"firing","labels":{"alertname":"TestAlert","instance":"Grafana"},"values":{"A":1.5},"panelURL":""}]}`
)

func zabbixMessage(event int, value, more string) string {
	return fmt.Sprintf(`{"host":"b1","trigger_id":"77","event_id":"%d","event_name":"Disk is dead","event_source":"0",
		"event_value":%q,"event_nseverity":"4","tags":[{"tag":"scope","value":"io"}]%s}`, event, value, more)
}

func TestAlertmanagerMessageIsReadAlertByAlert(t *testing.T) {
	r := newRig(t, "")
	r.equal(Receipt{Cordoned: 3, Ignored: 1, Unknown: 1, Truncated: 7}, r.send("alertmanager", mixedMessage))
	r.want("b1 out", "b2 out", "b3 out")
	r.equal("<b>full</b> [2J", r.cordon("b1").Why)
	r.equal(Active, r.cordon("b1").State)
}

func TestGrafanaIsASourceOfItsOwn(t *testing.T) {
	r := newRig(t, "")
	r.equal(Receipt{Unknown: 1}, r.send("alertmanager", grafanaTest))
	r.equal("grafana", r.Overview(r.now).Unknown[0].Source)
	r.send("alertmanager", promAlert("b1", "firing", noon, time.Time{}))
	resolved := strings.Replace(promAlert("b1", "resolved", noon, noon), `"version":"4"`, `"version":"1","orgId":1`, 1)
	r.equal(Receipt{Ignored: 1}, r.send("alertmanager", resolved))
}

func TestZabbix(t *testing.T) {
	r := newRig(t, "[recovery]\nrules = [{labels = {scope = \"io\", zabbix_severity = \"high\"}, severity = \"critical\", action = \"drain\"}]")
	r.equal(Receipt{}, r.send("zabbix", zabbixMessage(5, "1", `,"event_update_status":"1"`)))
	r.equal(Receipt{Cordoned: 1}, r.send("zabbix", zabbixMessage(5, "1", "")))
	r.want("b1 drain")
	r.equal(Receipt{Resolved: 1}, r.send("zabbix", zabbixMessage(5, "0", "")))
}

// Three spells of one problem, the last of which may have ended, arrive in any order and any number of times.
// Only Alertmanager takes an end back, by firing again for the same spell.
func TestOrderAndRepeatsDoNotMatter(t *testing.T) {
	minute := func(n int) time.Time { return noon.Add(time.Duration(n-10) * time.Minute) }
	status := func(step int) string { return []string{"firing", "resolved"}[step%2] }
	for source, message := range map[string]func(step int) string{
		"alertmanager": func(step int) string { return promAlert("b1", status(step), minute(step/2*2), minute(step)) },
		"zabbix":       func(step int) string { return zabbixMessage(1+step/2, fmt.Sprint(1-step%2), "") },
		"nagios":       func(step int) string { return plain("b1", "disk", status(step), stamp(minute(step))) },
		"nhc":          func(step int) string { return plain("b1", "nhc", status(step), stamp(minute(step))) },
	} {
		t.Run(source, rapid.MakeCheck(func(t *rapid.T) {
			r := newRig(t, "")
			newest, resumed := 0, false
			for _, step := range rapid.SliceOfN(rapid.IntRange(0, 5), 1, 12).Draw(t, "steps") {
				r.send(source, message(step))
				resumed = step <= newest && (resumed || source == "alertmanager" && status(newest) == "resolved" && step == newest-1)
				newest = max(newest, step)
			}
			r.wait(2 * time.Hour)
			r.equal(status(newest) == "firing" || resumed, len(r.Effects()) == 1)
		}))
	}
}

func TestLateWarningDoesNotUndoCritical(t *testing.T) {
	for _, settings := range []string{"", rulesTOML} {
		r := newRig(t, settings)
		r.send("nagios", plain("b1", "disk", "firing", stamp(noon)))
		r.send("nagios", plain("b1", "disk", "firing", `,"severity":"warning"`+stamp(noon.Add(-time.Second))))
		r.wait(time.Hour)
		r.want("b1 out")
	}
}

func TestLateCriticalDoesNotUndoAWarning(t *testing.T) {
	r := newRig(t, "")
	r.send("nagios", plain("b1", "disk", "firing", `,"severity":"warning"`+stamp(noon)))
	r.send("nagios", plain("b1", "disk", "firing", stamp(noon.Add(-time.Minute))))
	r.want()
}

func TestAlertThatAlertmanagerResolvedByItselfCanFireAgain(t *testing.T) {
	for _, pause := range []time.Duration{0, 10 * time.Second, 9 * time.Minute, time.Hour} {
		r := newRig(t, "")
		firing := promAlert("b1", "firing", noon.Add(-2*time.Hour), time.Time{})
		r.send("alertmanager", firing)
		for range 2 {
			resolved := promAlert("b1", "resolved", noon.Add(-2*time.Hour), r.now)
			r.equal(Receipt{Resolved: 1}, r.send("alertmanager", resolved))
			r.wait(pause)
			r.open(r.config)
			r.equal(Receipt{Cordoned: 1}, r.send("alertmanager", firing))
			r.equal(Receipt{Ignored: 1}, r.send("alertmanager", resolved)) // a late copy
			r.wait(time.Hour)
			r.want("b1 out")
		}
		if pause < 10*time.Minute {
			r.equal(1, r.cordon("b1").Failures)
		}
	}
}

func TestALabelThatIsOnlyAnAddressGivesWay(t *testing.T) {
	for labels, want := range map[string][]string{
		`"instance":"10.0.0.1:9100","hostname":"b1"`: {"b1 out"},
		`"instance":"[fd00::1]:9100","host":"b1"`:    {"b1 out"},
		`"instance":"ipmi-gateway","hostname":"b1"`:  {"b1 out"},
		`"node":"10.0.0.1","instance":"b1:9100"`:     {"b1 out"},
		`"instance":"b1:9100","hostname":"b2"`:       {"b1 out"},
		`"node":"web1","instance":"b1:9100"`:         nil, // b1 only runs the exporter
	} {
		r := newRig(t, "")
		r.send("alertmanager", `{"alerts":[{"status":"firing","labels":{"severity":"critical",`+labels+`}}]}`)
		r.want(want...)
	}
}

func TestTruncatedMessageIsListedAndExpiresNothing(t *testing.T) {
	r := newRig(t, "[recovery]\nsources.alertmanager.expire_after = '13h'")
	r.send("alertmanager", promAlert("j1", "firing", noon, time.Time{}))
	r.wait(12 * time.Hour)
	r.send("alertmanager", mixedMessage)
	r.open(r.config)
	r.equal([]Truncation{{"alertmanager", 7, r.now}}, r.Overview(r.now).Truncated)
	r.wait(12 * time.Hour)
	r.equal(Active, r.cordon("j1").State)
	r.wait(12 * time.Hour)
	r.equal([]any{Recovering, 0}, []any{r.cordon("j1").State, len(r.Overview(r.now).Truncated)})
}

func TestNodeWhoseClockWasPutBackIsHeardAgain(t *testing.T) {
	r := newRig(t, "")
	r.send("nhc", plain("b1", "nhc", "firing", stamp(noon.Add(8*time.Hour))))
	r.wait(5 * time.Minute)
	r.equal(Receipt{Resolved: 1}, r.send("nhc", plain("b1", "nhc", "resolved", stamp(r.now))))
}

func TestMalformedBodies(t *testing.T) {
	good := plain("b1", "disk", "firing", "")
	for _, c := range []struct{ kind, sender, body, want string }{
		{"json", "", " ", "the body is empty"},
		{"json", "", good[:20], "ends in the middle"},
		{"json", "", "node=b1", "not JSON"},
		{"json", "", good + good, "goes on after its JSON value, at byte 46"},
		{"json", "", "null", "node and check are needed"},
		{"json", "", `{"node":"b1","check":"disk","state":"firing"}`, `unknown field "state"`},
		{"json", "", "[" + good + "," + plain("b2", "disk", "bad", "") + "]", `alert 2: status is "bad"`},
		{"json", "", plain("b1", "disk", "firing", `,"ttl_seconds":-1`), "ttl_seconds is -1"},
		{"json", "", plain("b1", "disk", "firing", `,"time":"2027-03-01T12:00:00"`), "want one with its zone"},
		{"json", "", plain("b1", "disk", "firing", `,"labels":{"rack":7}`), "labels cannot be a JSON number"},
		{"json", "a b", good, "is not a name"},
		{"admin", "", good, "not a kind of monitor"},
		{"alertmanager", "", "{}", `no list of "alerts"`},
		{"alertmanager", "", "[]", "the body cannot be a JSON array"},
		{"alertmanager", "", `{"alerts":[{"labels":{}}]}`, `alerts[0]: status is ""`},
		{"alertmanager", "", strings.Repeat(`{"a":`, 20_000), "max depth"},
		{"zabbix", "", "{}", "host and trigger_id are needed"},
		{"zabbix", "", zabbixMessage(1, "2", ""), `event_value is "2"`},
		{"zabbix", "", zabbixMessage(1, "1", `,"event_nseverity":"6"`), `event_nseverity is "6"`},
	} {
		if _, err := ParseAlerts(c.kind, c.sender, []byte(c.body)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %.60s: got %v, want %q", c.kind, c.body, err, c.want)
		}
	}
}

func TestBodySavedOnWindows(t *testing.T) {
	r := newRig(t, "")
	r.send("json", "\uFEFF{\r\n\"Node\": \" B1 \",\r\n\"check\": \"disk\",\r\n\"status\": \"FIRING\"\r\n}\r\n")
	r.want("b1 out")
}

func TestTimesAndNumbersAsScriptsWriteThem(t *testing.T) {
	r := newRig(t, "")
	for _, more := range []string{
		`,"time":"2027-03-01T20:00:00+0800","ttl_seconds":60.0`, `,"time":"2027-03-01 12:00:00.000+00:00","ttl_seconds":"60"`,
	} {
		alerts, err := ParseAlerts("json", "", []byte(plain("b1", "disk", "firing", more)))
		if err != nil {
			t.Fatal(err)
		}
		r.equal([]any{orderOf(noon), time.Minute}, []any{alerts[0].order, alerts[0].ttl})
	}
}

func FuzzParseAlerts(f *testing.F) {
	for _, seed := range []string{mixedMessage, grafanaTest, zabbixMessage(1, "1", ""), plain("b1", "disk", "firing", stamp(noon))} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		r := newRig(t, rulesTOML)
		for _, kind := range []string{"alertmanager", "zabbix", "json"} {
			alerts, _ := ParseAlerts(kind, "", body)
			got := r.Report(alerts, "monitor", noon)
			r.equal(len(alerts), got.Cordoned+got.Waiting+got.Resolved+got.Ignored+got.Unknown)
		}
		r.wait(0)
		r.open(r.config)
		for _, c := range r.Cordons(noon) {
			if utf8.RuneCountInString(c.Why) > maxMessage || strings.ContainsFunc(c.Why+c.Check, unicode.IsControl) {
				t.Errorf("kept the text %q of %q", c.Why, c.Check)
			}
		}
	})
}

func TestMatches(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"disk", "Disk", true}, {"disk", "disks", false}, {"*", "", true}, {"a*b*c", "aXbbYc", true},
		{"a*b", "abc", false}, {"?b", "äb", true}, {"fs[/]", "fs[/]", true}, {"", "a", false},
	} {
		if got := matches(c.pattern, c.text); got != c.want {
			t.Errorf("matches(%q, %q) = %v", c.pattern, c.text, got)
		}
	}
}
