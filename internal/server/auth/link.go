package auth

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/notice"
	"groupshare/internal/store"
)

// LinkLifetime is how long a mailed link can be used.
const LinkLifetime = 15 * time.Minute

// maxLinks bounds the unused links of one address, so that a stranger cannot flood its mailbox.
const maxLinks = 3

// MaxPage bounds the name of the page that a sign-in leads to.
const MaxPage = 2000

// maxUnknown bounds the unknown addresses that are counted.
const maxUnknown = 10_000

// ErrEnoughLinks refuses one more link.
var ErrEnoughLinks = fmt.Errorf("no more is sent: %d links were asked for at that address in the last %.0f minutes; use one of those, or ask again later",
	maxLinks, LinkLifetime.Minutes())

// CanMail reports whether the site can send links: that needs a mail server and the public URL.
func (s *Sessions) CanMail() bool {
	config := s.Config()
	return config.Notices.SMTP != "" && config.Server.PublicURL != ""
}

// MailLink sends an owner or admin a one-time link that leads to a page. For any other address it sends nothing,
// but answers the same.
func (s *Sessions) MailLink(address, page string) error {
	config, now := s.Config(), s.Now()
	caller := rightsOf(config, strings.TrimSpace(address), nil)
	if caller.Role == "" || !s.CanMail() {
		return s.countUnknown(address, now)
	}
	if len(page) > MaxPage {
		page = ""
	}
	secret, link := rand.Text(), grant{holder{Address: caller.Name}, now.Add(LinkLifetime).UTC(), page}
	return s.Store.Update(func(tx *store.Tx) error {
		held, err := s.sweep(tx, links, link.holder)
		if err != nil {
			return err
		}
		if len(held) >= maxLinks {
			return ErrEnoughLinks
		}
		if err := links.Put(tx, store.SecretKey(secret), link); err != nil {
			return err
		}
		return notice.Queue(tx, config, now, notice.Notice{
			To: caller.Name, Subject: "Sign in to the dashboard", Expires: link.Expires,
			Body: fmt.Sprintf("Open this link to sign in. It works once, within %.0f minutes.\n\n%s\n\nIf you did not ask for it, you need do nothing.\n",
				LinkLifetime.Minutes(), PublicPage(config, "signin/"+secret)),
		})
	})
}

// countUnknown gives an unknown address the limit of a known one, so that the refusal does not tell them apart.
func (s *Sessions) countUnknown(address string, now time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unknownAddresses == nil || len(s.unknownAddresses) >= maxUnknown {
		s.unknownAddresses = map[string][]time.Time{}
	}
	key := store.SecretKey(strings.ToLower(strings.TrimSpace(address)))
	s.unknownAddresses[key] = slices.DeleteFunc(s.unknownAddresses[key], func(asked time.Time) bool { return now.Sub(asked) >= LinkLifetime })
	if len(s.unknownAddresses[key]) >= maxLinks {
		return ErrEnoughLinks
	}
	s.unknownAddresses[key] = append(s.unknownAddresses[key], now)
	return nil
}

// PeekLink returns whom a link would sign in, or ErrBadLink. It changes nothing, since mail scanners open links.
func (s *Sessions) PeekLink(link string) (api.Caller, error) { return s.find(links, link, ErrBadLink) }

// BeginWithLink uses a link up, and returns the secret of a new session and the page that the link leads to.
func (s *Sessions) BeginWithLink(link string) (secret, page string, err error) {
	caller, err := s.PeekLink(link)
	if err != nil {
		return "", "", err
	}
	err = s.Store.Update(func(tx *store.Tx) error {
		g, err := take(tx, links, link, ErrBadLink)
		if err != nil {
			return err
		}
		page = g.Page
		secret, err = s.begin(tx, g.holder, caller)
		return err
	})
	return secret, page, err
}

// UserPage is the page of the dashboard that a user begins on.
const UserPage = "me"

// LinkForUser returns the path, from the dashboard's top, of a one-time link that signs in a user who is vouched for.
func (s *Sessions) LinkForUser(user string) (path string, err error) {
	secret, err := store.Change(s.Store, func(tx *store.Tx) (string, error) {
		return s.add(tx, links, maxLinks, grant{holder{User: user}, s.Now().Add(LinkLifetime).UTC(), UserPage})
	})
	return "signin/" + secret, err
}
