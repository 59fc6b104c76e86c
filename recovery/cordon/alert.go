package cordon

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"
	"time"
	"unicode"

	"groupshare/internal/format/hostlist"
)

// The longest texts that are kept, in characters.
const (
	maxMessage = 500
	maxName    = 255
)

// Alert is what a monitor says of one check on one node. It comes from ParseAlerts or from BlackHoles.
type Alert struct {
	key
	// node is empty if a label names it.
	node, check, severity, message string
	labels                         map[string]string
	resolved                       bool
	// order rises with each change of the check's state; zero if messages arrive in order.
	order int64
	// began is the order of the problem's start, for a source that may take its word of the end back.
	began int64
	// leftOut is how many alerts the monitor cut from the end of the message, of which this one is the first.
	leftOut int
	// ttl replaces the source's expiry.
	ttl time.Duration
}

var senderName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,62}$`)

// ParseAlerts reads the body of a hook. The kind is "alertmanager" (which reads Grafana's too), "zabbix", or one
// that uses the plain format: "json", "nagios", "icinga" or "nhc". A sender, if given, tells monitors of one kind
// apart. One faulty alert fails the whole message.
func ParseAlerts(kind, sender string, body []byte) (alerts []Alert, err error) {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	switch kind {
	case "alertmanager":
		alerts, err = parseAlertmanager(body)
	case "zabbix":
		alerts, err = parseZabbix(body)
	case "json", "nagios", "icinga", "nhc":
		alerts, err = parsePlain(body)
	default:
		err = fmt.Errorf("%.40q is not a kind of monitor", kind)
	}
	if sender = strings.ToLower(sender); sender != "" && !senderName.MatchString(sender) {
		err = fmt.Errorf("the sender %.80q is not a name of up to 63 letters, digits, dots, hyphens and underscores", sender)
	}
	if err != nil {
		return nil, err
	}
	for i := range alerts {
		alert := &alerts[i]
		alert.Source = strings.TrimSuffix(cmp.Or(alert.Source, kind)+":"+sender, ":")
		alert.check, alert.message = clip(alert.check, maxName), clip(alert.message, maxMessage)
		alert.severity = strings.ToLower(strings.TrimSpace(alert.severity))
		if len(alert.ID) > 64 {
			alert.ID = digest(alert.ID)
		}
	}
	return alerts, nil
}

// decodeJSON reads one whole value, and words its faults for whoever wrote the sender.
func decodeJSON(body []byte, strict bool, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(body))
	if strict {
		decoder.DisallowUnknownFields()
	}
	err := decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %.20s", cmp.Or(clip(wrong.Field, 80), "the body"), wrong.Value)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("the body is not JSON: %w at byte %d", err, syntax.Offset)
	}
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("the body is empty")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the body ends in the middle of its JSON")
	case err != nil:
		return errors.New(clip(strings.TrimPrefix(err.Error(), "json: "), maxMessage))
	case decoder.InputOffset() < int64(len(body)):
		return fmt.Errorf("the body goes on after its JSON value, at byte %d", decoder.InputOffset())
	}
	return nil
}

func isResolved(status string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(status)) {
	case "firing":
		return false, nil
	case "resolved":
		return true, nil
	}
	return false, fmt.Errorf(`status is %.40q, want "firing" or "resolved"`, status)
}

// orderOf turns a time into an order; zero stays zero.
func orderOf(t time.Time) int64 {
	if t.Unix() <= 0 {
		return 0
	}
	return t.UnixMicro()
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// hostOf finds the host in a name, or in a URL as the blackbox exporter has it for an instance.
func hostOf(name string) string {
	name = strings.TrimSpace(name)
	if u, err := url.Parse(name); err == nil && u.Host != "" {
		name = u.Host
	}
	return clip(hostlist.Normalize(name), maxName)
}

// clip makes a text one line of at most limit characters.
func clip(text string, limit int) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	runes := []rune(strings.Join(words, " "))
	if len(runes) > limit {
		runes = append(runes[:limit-1], '…')
	}
	return string(runes)
}
