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
	form := c.form(decide, decide)
	form.send("decision", "approve", "ratio", "150").expect(http.StatusBadRequest, "Approve 67%").find(`name="ratio"[^>]* value="(150)"`)
	for range 2 {
		form.send("decision", "approve", "ratio", "60", "until", "+2d").expect(http.StatusOK, "Approved: juno lends 60% until", "then 34% again")
	}
	form.send("decision", "reject", "why", "twice").expect(http.StatusNotFound, "Nothing to decide", "already approved by "+owner)
	if terms := ask(s, api.GetTerms, api.TermsGroup{Group: "juno"}); terms.Ratio != 60 {
		t.Errorf("the ratio is %d, want 60", terms.Ratio)
	}

	t.Log("a sign-in link works once, and opening it uses nothing up")
	request := c.form("nodes?q=bes", "signin")
	stranger, known := request.send("address", mailbox.Address("mallory")), request.send("address", owner)
	if stranger.expect(http.StatusOK, "a link is on its way").text() != known.text() {
		t.Error("the answer tells an owner's address from a stranger's")
	}
	signIn := mailedLink(mail, "Sign in", "signin")
	c.get(signIn).expect(http.StatusOK, "This link signs in "+owner)
	other := newClient(t, s.url).form(signIn, "signin")
	form = c.form(signIn, "signin")
	for range 2 {
		if page := form.send().expect(http.StatusOK, owner).url.RequestURI(); page != "/nodes?q=bes" {
			t.Errorf("the link led to %s, not to the page that was asked for", page)
		}
	}
	other.send().expect(http.StatusForbidden, "has been used")

	t.Log("a request that sends no mail says so")
	for range 3 {
		c.form("signin", "signin").send("address", owner).expect(http.StatusOK, "a link is on its way")
	}
	c.form("signin", "signin").send("address", owner).expect(http.StatusTooManyRequests, "No more is sent").lacks("on its way").find(`value="(` + regexp.QuoteMeta(owner) + `)"`)
}

func TestAForwardedLinkNamesWhoWasSignedIn(t *testing.T) {
	mail := mailbox.Start(t)
	s := startSite(t, tinyModel(), 4, mailSettings(mail))
	c, link, who := s.signedIn(t, s.token("bob", api.Owner, "cms")), mailedLink(mail, "proposal", "decide"), "bob with the link of "+mailbox.Address("juno")
	c.form(link, link).send("decision", "approve").expect(http.StatusOK, "Approved")
	c.get("groups/juno").expect(http.StatusOK, "approved by "+who)
	c.get("audit").expect(http.StatusOK, who+" approve")
}
