package web_test

import (
	"net/http"
	"regexp"
	"testing"

	"groupshare/internal/api"
	"groupshare/internal/lab/mailbox"
)

func mailSettings(mail *mailbox.Server) string {
	return "server.public_url = 'http://batch.example.org'\n" + mail.Config()
}

// mailedLink returns the path of a link in a mail to juno's owner.
func mailedLink(mail *mailbox.Server, subject, kind string) string {
	return regexp.MustCompile(`http://batch.example.org/(` + kind + `/\S+)`).FindStringSubmatch(mail.Await(mailbox.Address("juno"), subject).Body)[1]
}

func TestMailedLinks(t *testing.T) {
	mail, owner := mailbox.Start(t), mailbox.Address("juno")
	s := startSite(t, tinyModel(), 4, mailSettings(mail))

	t.Log("a proposal's link needs no sign-in, and shows only its proposal")
	c, decide := newClient(t, s.url), mailedLink(mail, "proposal", "decide")
	c.get(decide).expect(http.StatusOK, "Lend 67% instead of 34%?", owner, "Waited for").lacks("Accounting")
	c.post(decide, "decision", "approve", "ratio", "150").expect(http.StatusBadRequest, "Approve 67%")
	c.post(decide, "decision", "approve", "ratio", "60", "until", "+2d").expect(http.StatusOK, "Approved: juno lends 60% until", "then 34% again")
	c.post(decide, "decision", "reject", "why", "twice").expect(http.StatusNotFound)
	if terms := ask(s, api.GetTerms, api.TermsGroup{Group: "juno"}); terms.Ratio != 60 {
		t.Errorf("the ratio is %d, want 60", terms.Ratio)
	}

	t.Log("a sign-in link works once, and opening it uses nothing up")
	stranger, known := c.post("signin", "address", mailbox.Address("mallory")), c.post("signin", "address", owner)
	if stranger.expect(http.StatusOK, "a link is on its way").html != known.html {
		t.Error("the answer tells an owner's address from a stranger's")
	}
	signIn := mailedLink(mail, "Sign in", "signin")
	c.get(signIn).expect(http.StatusOK, "This link signs in "+owner)
	secret := c.get(signIn).find(`name="link" value="(\w+)"`)
	c.post("signin", "link", secret).expect(http.StatusOK, "Terms of lending", "Set ratio", "The ratio returns to 34%")
	newClient(t, s.url).post("signin", "link", secret).expect(http.StatusForbidden, "has been used")
}
