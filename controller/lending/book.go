// Package lending keeps the terms on which groups lend, with their proposals and planned returns. Each change
// is stored, audited and announced in one transaction, so it happens whole and once, or not at all.
package lending

import (
	"fmt"
	"time"
	"unicode/utf8"

	"groupshare/conf"
	"groupshare/controller"
	"groupshare/internal/api"
	"groupshare/internal/notice"
	"groupshare/internal/store"
)

// Book reads and changes the terms within one transaction. Refusals are api errors.
type Book struct {
	Tx     *store.Tx
	Config *conf.Config
	Now    time.Time
	// Cycle is the last, or nil if there was none.
	Cycle *controller.Cycle
}

// itself is the caller of what the controller does unasked.
var itself = api.Caller{Name: store.Controller}

// longestWhy is in characters.
const longestWhy = 2000

// known returns the present name of a group of the config.
func (b Book) known(group string) (string, error) {
	name, err := b.Config.FindGroup(group)
	if err != nil {
		return "", api.NotFoundf("%v", err)
	}
	return name, nil
}

// Decidable returns the present name of a group whose terms or members are about to change for the given reason.
func (b Book) Decidable(group, why string) (string, error) {
	name, err := b.known(group)
	switch {
	case err != nil:
		return "", err
	case !b.active(name):
		return "", api.Conflictf("%s is retired: it lends nothing, and takes no jobs", name)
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

// replan plans the last snapshot again, under the present config and the stored terms, and with more planned returns.
// It returns nil if there was no cycle.
func (b Book) replan(more ...plannedReturn) (*controller.Cycle, error) {
	terms, err := b.planTerms(more...)
	if err != nil || b.Cycle == nil {
		return nil, err
	}
	c := *b.Cycle
	c.Config, c.Now = b.Config, b.Now
	return c.WithTerms(terms), nil
}

// Change is something that happened to a group's terms or members.
type Change struct {
	By     api.Caller
	Group  string
	Action string
	// Detail completes "bes: ", as in "ratio from 60% to 80%".
	Detail string
	Why    string
	// TellAdmins sends the notice to the admins too.
	TellAdmins bool
}

func (b Book) audit(c Change) error {
	if c.By.Role == api.Admin {
		c.Detail += " (admin override)"
	}
	return b.Tx.Audit(store.Event{Time: b.Now, Who: c.By.Name, Action: c.Action, Group: c.Group, Detail: c.Detail, Why: c.Why})
}

// Announce audits a change and tells the group's owners.
func (b Book) Announce(c Change) error {
	body := fmt.Sprintf("%s: %s.\n\nBy:   %s\nWhen: %s\n", c.Group, c.Detail, describeCaller(c.By), b.moment(b.Now))
	if c.Why != "" {
		body += "Why:  " + c.Why + "\n"
	}
	if err := b.audit(c); err != nil {
		return err
	}
	n := b.notice(c.Group, c.Detail, body)
	n.Admins = c.TellAdmins
	return b.queue(n)
}

func (b Book) tell(group, subject, body string) error { return b.queue(b.notice(group, subject, body)) }

func (b Book) notice(group, subject, body string) notice.Notice {
	return notice.Notice{Group: group, Subject: group + ": " + subject, Body: body + "\n" + b.url("/groups/"+group) + "\n"}
}

func (b Book) queue(n notice.Notice) error { return notice.Queue(b.Tx, b.Config, b.Now, n) }
