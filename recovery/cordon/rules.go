package cordon

import (
	"slices"
	"strings"

	"groupshare/conf"
	"groupshare/internal/format/hostlist"
)

const (
	ignore   = "ignore"
	critical = "critical"
	// inconclusive is the severity of a check that could not run. Unless a rule acts on it, it changes nothing.
	inconclusive = "unknown"
)

// judge returns what the rules demand for an alert, if anything.
func (b *Book) judge(alert Alert) (demand, bool) {
	settings := &b.config.Recovery
	switch {
	case alert.resolved:
		return demand{}, false
	case alert.Source == blackHole && alert.severity != critical:
		return demand{Action: Drain}, true
	case alert.Source == blackHole:
		return demand{Action: Action(settings.BlackHoles.Action)}, true
	case len(settings.Rules) == 0:
		return demand{Action: Out}, alert.severity == critical
	}
	rule := b.ruleFor(alert)
	if rule == nil || rule.Action == ignore {
		return demand{}, false
	}
	barred := slices.Clone(rule.Groups)
	if named := b.config.Canonical(alert.labels[rule.GroupLabel]); rule.GroupLabel != "" && b.config.Groups[named] != nil {
		barred = append(barred, named)
	}
	want := demand{Action: Action(rule.Action), Barred: b.presentNames(barred), Grace: rule.Deadline.Duration}
	return want, want.Action != Bar || len(barred) > 0
}

// ruleFor returns the first rule that matches, or nil.
func (b *Book) ruleFor(alert Alert) *conf.AlertRule {
	for i := range b.config.Recovery.Rules {
		if rule := &b.config.Recovery.Rules[i]; ruleMatches(rule, alert) {
			return rule
		}
	}
	return nil
}

func ruleMatches(rule *conf.AlertRule, alert Alert) bool {
	meets := func(condition, value string) bool { return condition == "" || matches(condition, value) }
	for label, pattern := range rule.Labels {
		if value, has := alert.labels[label]; !has || !matches(pattern, value) {
			return false
		}
	}
	return (meets(rule.Source, alert.Source) || meets(rule.Source, kindOf(alert.Source))) &&
		meets(rule.Name, alert.check) && meets(rule.Severity, alert.severity)
}

func matches(pattern, text string) bool {
	return hostlist.MatchGlob(strings.ToLower(pattern), strings.ToLower(text))
}
