// Package lending keeps the terms on which groups lend, with their proposals and planned returns. Each change
// is stored, audited and announced in one transaction, so it happens whole and once, or not at all.
package lending

import (
	"cmp"
	"fmt"
	"time"
	"unicode/utf8"

	"groupshare/conf"
	"groupshare/controller/tuning"
	"groupshare/internal/api"
	"groupshare/internal/notice"
	"groupshare/internal/store"
)

// Book reads and changes the terms within one transaction. Refusals are api errors.
type Book struct {
	Tx     *store.Tx
	Config *conf.Config
	Now    time.Time
	Pool   Pool
}

// terms is what is stored of one group.
type terms struct {
	Agreement tuning.Agreement `json:"agreement"`
	// Proposal is the id of the agreement's open proposal.
	Proposal uint64 `json:"proposal,omitempty"`
	// LastProposal is the id of the one that ended last.
	LastProposal uint64 `json:"last_proposal,omitempty"`
	Filler       bool   `json:"filler,omitempty"`
	// Caution is nil while the group follows the site's default.
	Caution *int `json:"caution,omitempty"`
}

var (
	groupTerms = store.Table[terms]("terms")
	links      = store.Table[link]("proposal-links")
	returns    = store.Table[plannedReturn]("returns")
)

// itself is the caller of what the controller does unasked.
var itself = api.Caller{Name: store.Controller}

// longestWhy is in characters.
const longestWhy = 2000

// known returns the present name of a group of the config.
func (b Book) known(group string) (string, error) {
	name := b.Config.Canonical(group)
	if b.Config.Groups[name] == nil {
		return "", api.NotFoundf("there is no group %q", group)
	}
	return name, nil
}

// decidable is known for a group whose terms are about to change for the given reason.
func (b Book) decidable(group, why string) (string, error) {
	name, err := b.known(group)
	switch {
	case err != nil:
		return "", err
	case !b.active(name):
		return "", api.Conflictf("%s is retired and lends nothing", name)
	}
	return name, checkWhy(why)
}

func checkWhy(why string) error {
	if utf8.RuneCountInString(why) > longestWhy {
		return api.Invalidf("the reason is longer than the limit of %d characters", longestWhy)
	}
	return nil
}

func (b Book) active(group string) bool {
	g := b.Config.Groups[group]
	return g != nil && !g.Retired
}

// load returns a group's terms, or those that it starts with if it is new to the store.
func (b Book) load(group string) (terms, error) {
	t, found, err := groupTerms.Get(b.Tx, group)
	if g := b.Config.Groups[group]; !found && g != nil {
		t.Agreement.Ratio = g.Ratio
	}
	return t, err
}

// change is something that happened to a group's terms.
type change struct {
	by     api.Caller
	group  string
	action string
	// detail completes "bes: ", as in "ratio from 60% to 80%".
	detail string
	why    string
}

func (b Book) audit(c change) error {
	if c.by.Role == api.Admin {
		c.detail += " (admin override)"
	}
	return b.Tx.Audit(store.Event{Time: b.Now, Who: c.by.Name, Action: c.action, Group: c.group, Detail: c.detail, Why: c.why})
}

// announce audits a change and tells the group's owners.
func (b Book) announce(c change) error {
	body := fmt.Sprintf("%s: %s.\n\nBy:   %s\nWhen: %s\n", c.group, c.detail, describeCaller(c.by), b.moment(b.Now))
	if c.why != "" {
		body += "Why:  " + c.why + "\n"
	}
	return cmp.Or(b.audit(c), b.tell(c.group, c.detail, body))
}

func (b Book) tell(group, subject, body string) error {
	return b.queue(notice.Notice{Group: group, Subject: group + ": " + subject, Body: body + "\n" + b.url("/groups/"+group) + "\n"})
}

func (b Book) queue(n notice.Notice) error { return notice.Queue(b.Tx, b.Config, b.Now, n) }
