package session

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/digest"
	"groupshare/internal/notice"
	"groupshare/internal/store"
)

// LinkLifetime is how long a mailed link can be used.
const LinkLifetime = 15 * time.Minute

// maxLinks bounds the unused links of one address, so that a stranger cannot flood its mailbox.
const maxLinks = 3

var errEnoughLinks = errors.New("enough links are on their way")

// CanMail reports whether the site can send links: that needs a mail server and the public URL.
func (k *Keeper) CanMail() bool {
	config := k.Config()
	return config.Notices.SMTP != "" && config.Server.PublicURL != ""
}

// MailLink sends a one-time link to an owner or admin. For any other address it does nothing, and does not say so.
func (k *Keeper) MailLink(address string) error {
	config, now := k.Config(), k.Now()
	caller, known := callerAt(config, strings.TrimSpace(address))
	if !known || !k.CanMail() {
		return nil
	}
	secret, link := rand.Text(), grant{holder{Address: caller.Name}, now.Add(LinkLifetime).UTC()}
	err := k.Store.Update(func(tx *store.Tx) error {
		held, err := k.sweep(tx, links, link.holder)
		if err != nil {
			return err
		}
		if len(held) >= maxLinks {
			return errEnoughLinks // a failed update writes nothing
		}
		return errors.Join(links.Put(tx, digest.Of(secret), link), notice.Queue(tx, config, now, notice.Notice{
			To: caller.Name, Subject: "Sign in to the dashboard", Expires: link.Expires,
			Body: fmt.Sprintf("Open this link to sign in. It works once, within %.0f minutes.\n\n%s/signin/%s\n\nIf you did not ask for it, you need do nothing.\n",
				LinkLifetime.Minutes(), strings.TrimRight(config.Server.PublicURL, "/"), secret),
		}))
	})
	if errors.Is(err, errEnoughLinks) {
		return nil
	}
	return err
}

// PeekLink returns whom a link would sign in, or ErrBadLink. It changes nothing, since mail scanners open links.
func (k *Keeper) PeekLink(link string) (api.Caller, error) { return k.find(links, link, ErrBadLink) }

// BeginWithLink uses a link up, and returns the secret of a new session.
func (k *Keeper) BeginWithLink(link string) (secret string, err error) {
	caller, err := k.PeekLink(link)
	if err != nil {
		return "", err
	}
	err = k.Store.Update(func(tx *store.Tx) error {
		g, unused, err := links.Get(tx, digest.Of(link))
		if err != nil {
			return err
		}
		if !unused {
			return ErrBadLink
		}
		secret, err = k.begin(tx, g.holder, caller)
		return errors.Join(err, links.Delete(tx, digest.Of(link)))
	})
	return secret, err
}
