package conf

import (
	"net"
	"net/mail"
	"net/url"
	"slices"
	"strconv"
	"time"
)

// Notices says how people are told.
type Notices struct {
	// SMTP is the mail server, as HOST:PORT. Without it no mail is sent.
	SMTP string `toml:"smtp"`
	// From is the sender of the mails, as in "Batch pool <batch@example.org>".
	From string `toml:"from"`
	// TLS is "starttls", which refuses a server that lacks it; "implicit", as on port 465; or "none".
	TLS string `toml:"tls"`
	// CAFile holds the certificates to trust for the mail server, in place of the system's.
	CAFile string `toml:"ca_file"`
	// User is the name to sign in to the mail server with, if it needs one.
	User string `toml:"user"`
	// PasswordFile holds that user's password. It is read for each connection.
	PasswordFile string `toml:"password_file"`
	// WebhookURL gets each notice as JSON that Slack and Mattermost accept. Personal links never go there.
	WebhookURL string `toml:"webhook_url"`
	// WebhookURLFile holds that URL, for sites that keep secrets out of the config.
	WebhookURLFile string `toml:"webhook_url_file"`
	// RetryAfter is the pause after a failed delivery. It doubles with each failure, up to 64 times this.
	RetryAfter Duration `toml:"retry_after"`
}

func defaultNotices() Notices {
	return Notices{TLS: "starttls", RetryAfter: Duration{15 * time.Second}}
}

func (s *Notices) check(c *checker) {
	s.checkMail(c)
	if s.WebhookURL != "" && s.WebhookURLFile != "" {
		c.fault("notices.webhook_url_file", "set webhook_url or webhook_url_file, not both")
	}
	if u, err := url.Parse(s.WebhookURL); s.WebhookURL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		c.fault("notices.webhook_url", "it is not an http or https URL")
	}
	if s.RetryAfter.Duration <= 0 || s.RetryAfter.Duration > 24*time.Hour {
		c.fault("notices.retry_after", "must be longer than zero, and 1d at most")
	}
}

func (s *Notices) checkMail(c *checker) {
	if !slices.Contains([]string{"starttls", "implicit", "none"}, s.TLS) {
		c.fault("notices.tls", "%q is not starttls, implicit or none", s.TLS)
	}
	if (s.User == "") != (s.PasswordFile == "") {
		c.fault("notices.user", "user and password_file go together: set both or neither")
	}
	if s.User != "" && s.TLS == "none" {
		c.fault("notices.tls", "a password is sent only over TLS: choose starttls or implicit")
	}
	if s.SMTP == "" {
		return
	}
	host, port, _ := net.SplitHostPort(s.SMTP)
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" {
		c.fault("notices.smtp", "%q is not HOST:PORT, such as \"mail.example.org:587\"", s.SMTP)
	}
	if _, err := mail.ParseAddress(s.From); err != nil {
		c.fault("notices.from", "mail needs a sender's address, and %q is none", s.From)
	}
}
