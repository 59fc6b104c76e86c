package cordon

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// parseAlertmanager reads the webhook of Alertmanager and of Grafana. Both add fields from release to release.
func parseAlertmanager(body []byte) ([]Alert, error) {
	var message struct {
		OrgID     *int64 `json:"orgId"` // only Grafana sends it
		Truncated int    `json:"truncatedAlerts"`
		Alerts    []struct {
			Status      string            `json:"status"`
			Labels      map[string]string `json:"labels"`
			Annotations map[string]string `json:"annotations"`
			StartsAt    time.Time         `json:"startsAt"`
			EndsAt      time.Time         `json:"endsAt"`
		} `json:"alerts"`
	}
	if err := decodeJSON(body, false, &message); err != nil {
		return nil, err
	}
	if message.Alerts == nil {
		return nil, errors.New(`the body has no list of "alerts", so it is not a message of Alertmanager or Grafana`)
	}
	alerts := make([]Alert, len(message.Alerts))
	for i, sent := range message.Alerts {
		resolved, err := isResolved(sent.Status)
		if err != nil {
			return nil, fmt.Errorf("alerts[%d]: %w", i, err)
		}
		alerts[i] = Alert{
			key: key{ID: digest(labelText(sent.Labels))}, check: cmp.Or(sent.Labels["alertname"], "unnamed"),
			severity: sent.Labels["severity"], labels: sent.Labels, resolved: resolved, order: orderOf(sent.StartsAt), began: orderOf(sent.StartsAt),
			message: cmp.Or(sent.Annotations["summary"], sent.Annotations["description"], sent.Annotations["message"]),
		}
		if resolved {
			alerts[i].order = max(alerts[i].order, orderOf(sent.EndsAt))
		}
		if message.OrgID != nil {
			alerts[i].Source = "grafana"
		}
	}
	if len(alerts) > 0 {
		alerts[0].leftOut = message.Truncated
	}
	return alerts, nil
}

// labelText stands for a set of labels, which is what makes a Prometheus alert the same alert.
func labelText(labels map[string]string) string {
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		text = strconv.AppendQuote(strconv.AppendQuote(text, name), labels[name])
	}
	return string(text)
}

// zabbixEvent is what our media type sends. Zabbix has every value as text.
type zabbixEvent struct {
	Host     string `json:"host"`
	Name     string `json:"event_name"`
	Trigger  string `json:"trigger_id"`
	ID       string `json:"event_id"`
	Source   string `json:"event_source"`
	Value    string `json:"event_value"`
	Update   string `json:"event_update_status"`
	Severity string `json:"event_nseverity"`
	Data     string `json:"event_opdata"`
	Tags     []struct {
		Tag   string `json:"tag"`
		Value string `json:"value"`
	} `json:"tags"`
}

func parseZabbix(body []byte) ([]Alert, error) {
	var event zabbixEvent
	if err := decodeJSON(body, false, &event); err != nil {
		return nil, err
	}
	// Only triggers tell of health. The Test button leaves its macros unexpanded, and so ends here too.
	if event.Source != "" && event.Source != "0" || event.Update == "1" {
		return nil, nil
	}
	level, levelErr := strconv.Atoi(event.Severity)
	order, orderErr := strconv.ParseInt(event.ID, 10, 64)
	switch {
	case event.Host == "" || event.Trigger == "":
		return nil, errors.New("host and trigger_id are needed: import the media type that comes with groupshare")
	case event.Value != "0" && event.Value != "1":
		return nil, fmt.Errorf(`event_value is %.40q, want "1" for a problem or "0" for a recovery`, event.Value)
	case levelErr != nil || level < 0 || level > 5:
		return nil, fmt.Errorf(`event_nseverity is %.40q, want "0" to "5"`, event.Severity)
	case orderErr != nil || order <= 0:
		return nil, fmt.Errorf("event_id is %.40q, want a positive number", event.ID)
	}
	labels := map[string]string{}
	for _, tag := range event.Tags {
		labels[tag.Tag] = tag.Value
	}
	labels["zabbix_severity"] = [...]string{"not classified", "information", "warning", "average", "high", "disaster"}[level]
	return []Alert{{
		key: key{ID: event.Trigger}, node: event.Host, check: cmp.Or(event.Name, "trigger "+event.Trigger), message: event.Data,
		severity: [...]string{"info", "info", "warning", "warning", critical, critical}[level],
		labels:   labels, resolved: event.Value == "0", order: order,
	}}, nil
}

// plainAlert is our own format.
type plainAlert struct {
	Node     string            `json:"node"`
	Check    string            `json:"check"`
	Status   string            `json:"status"`
	Severity string            `json:"severity"`
	Message  string            `json:"message"`
	Labels   map[string]string `json:"labels"`
	Time     string            `json:"time"`
	TTL      json.Number       `json:"ttl_seconds"`
}

// parsePlain reads one alert or a list. People write these, so a misspelt field is a fault.
func parsePlain(body []byte) ([]Alert, error) {
	list := make([]plainAlert, 1)
	var into any = &list[0]
	if bytes.HasPrefix(body, []byte("[")) {
		into = &list
	}
	if err := decodeJSON(body, true, into); err != nil {
		return nil, err
	}
	alerts := make([]Alert, len(list))
	for i := range list {
		var err error
		if alerts[i], err = list[i].alert(); err != nil {
			return nil, fmt.Errorf("alert %d: %w", i+1, err)
		}
	}
	return alerts, nil
}

func (p *plainAlert) alert() (alert Alert, err error) {
	if strings.TrimSpace(p.Node) == "" || strings.TrimSpace(p.Check) == "" {
		return alert, errors.New("node and check are needed")
	}
	seconds, err := cmp.Or(p.TTL, "0").Float64()
	if err != nil || seconds < 0 || seconds > math.MaxInt32 {
		return alert, fmt.Errorf("ttl_seconds is %.40s, want 0 to %d", p.TTL, math.MaxInt32)
	}
	sent, err := parseStamp(p.Time)
	if err != nil {
		return alert, err
	}
	resolved, err := isResolved(p.Status)
	return Alert{
		key: key{ID: strings.ToLower(strings.TrimSpace(p.Check))}, node: p.Node, check: p.Check,
		severity: cmp.Or(p.Severity, critical), message: p.Message, labels: p.Labels,
		resolved: resolved, order: orderOf(sent), ttl: time.Duration(seconds * float64(time.Second)),
	}, err
}

// parseStamp reads RFC 3339, and what date(1) and Python make of it. No text is no time.
func parseStamp(text string) (time.Time, error) {
	if text = strings.TrimSpace(text); text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf(`time is %.60q, want one with its zone, such as "2027-01-05T14:00:00+08:00"`, text)
}
