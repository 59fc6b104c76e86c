// Package notice tells people, by mail and by webhook. A notice is queued in the transaction of the change that
// it tells of, and the Service delivers it later: at least once, however long the mail server is away.
package notice

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"groupshare/conf"
	"groupshare/internal/store"
)

// Notice is a message in plain text, and whom it is for.
type Notice struct {
	// Group addresses the group's owners, or the admins if it has none.
	Group string `json:"-"`
	// Admins addresses the site's admins.
	Admins bool `json:"-"`
	// To addresses one person, and nobody else. Such a notice may hold a secret, and never goes to the webhook.
	To string `json:"-"`
	// MailOnly keeps a notice from the webhook. Without it, one that addresses nobody still goes there.
	MailOnly bool `json:"-"`

	Subject string `json:"subject"`
	Body    string `json:"body"`
	// Page and Attachment go with the mail only. The page is the notice at length, for a browser.
	Page       *Attachment `json:"page,omitempty"`
	Attachment *Attachment `json:"attachment,omitempty"`
	// Expires, if set, is when a notice that is still undelivered has become useless and is dropped.
	Expires time.Time `json:"-"`
}

// Attachment is a file. Its type follows from its name.
type Attachment struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// Webhook stands for the webhook where a recipient is named.
const Webhook = "webhook"

// Delivery is one notice on its way to one recipient.
type Delivery struct {
	ID        uint64    `json:"id"`
	To        string    `json:"to"`
	Subject   string    `json:"subject"`
	Queued    time.Time `json:"queued"`
	Expires   time.Time `json:"expires,omitzero"`
	Attempts  int       `json:"attempts"`
	NextTry   time.Time `json:"next_try,omitzero"`
	LastError string    `json:"last_error,omitempty"`
}

// content stands apart from its delivery, so that looking for work reads no attachment.
type content struct {
	Notice
	// MessageID stays the same if a crash makes us send the mail twice, so that readers show it once.
	MessageID string `json:"message_id"`
	// Private says that it is for one person, and so may hold a one-time link.
	Private bool `json:"private,omitempty"`
}

var (
	deliveries = store.Table[Delivery]("outbox")
	contents   = store.Table[content]("outbox-contents")
)

// Queue puts notices in the outbox, each once for each recipient on each channel that the config sets up.
func Queue(tx *store.Tx, config *conf.Config, now time.Time, notices ...Notice) error {
	for _, n := range notices {
		n.Subject = strings.Join(strings.Fields("["+cmp.Or(config.Site.Name, "groupshare")+"] "+n.Subject), " ")
		for _, to := range recipients(config, n) {
			if err := queueFor(tx, to, now, n); err != nil {
				return err
			}
		}
	}
	return nil
}

func queueFor(tx *store.Tx, to string, now time.Time, n Notice) error {
	id, err := deliveries.NextID(tx)
	if err != nil {
		return err
	}
	if to == Webhook {
		n.Page, n.Attachment = nil, nil
	}
	if err := contents.Put(tx, store.IDKey(id), content{n, rand.Text() + "@groupshare", n.To != ""}); err != nil {
		return err
	}
	return deliveries.Put(tx, store.IDKey(id), Delivery{ID: id, To: to, Subject: n.Subject, Queued: now.UTC(), Expires: n.Expires.UTC()})
}

// recipients lists the addresses, and the Webhook, that a notice would go to.
func recipients(config *conf.Config, n Notice) []string {
	var all []string
	if config.Notices.SMTP != "" {
		all = addresses(config, n)
	}
	if n.To == "" && !n.MailOnly && (config.Notices.WebhookURL != "" || config.Notices.WebhookURLFile != "") {
		all = append(all, Webhook)
	}
	return all
}

func addresses(config *conf.Config, n Notice) []string {
	if n.To != "" {
		return []string{n.To}
	}
	var all []string
	if group := config.Groups[n.Group]; group != nil {
		all = append(all, group.Owners...)
	}
	if n.Admins || n.Group != "" && len(all) == 0 {
		all = append(all, config.Site.Admins...)
	}
	slices.SortFunc(all, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	return slices.CompactFunc(all, strings.EqualFold)
}

// Waiting lists the outbox, oldest first.
func Waiting(tx *store.Tx) ([]Delivery, error) { return deliveries.Values(tx) }

// DropPrivate takes out of the outbox the mails that may hold a one-time link.
func DropPrivate(tx *store.Tx) error {
	all, err := contents.All(tx)
	if err != nil {
		return err
	}
	for key, c := range all {
		if c.Private {
			if err := drop(tx, key); err != nil {
				return err
			}
		}
	}
	return nil
}

func drop(tx *store.Tx, key string) error {
	if err := deliveries.Delete(tx, key); err != nil {
		return err
	}
	return contents.Delete(tx, key)
}
