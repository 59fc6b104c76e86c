package web_test

import (
	"net/http"
	"testing"
	"time"

	"groupshare/internal/api"
)

func TestTermsAreConfirmedOnlyAsTheyHappened(t *testing.T) {
	s := startSite(t, tinyModel(), 4, "")
	c := s.signedIn(t, s.token("ann", api.Owner, "juno"))
	send := func(action string, fields ...string) page { return c.form("groups/juno", "do/"+action).send(fields...) }
	warns := func(p page, texts ...string) { p.expect(http.StatusOK, texts...).find(`<p class="(warn)">`) }

	send("decide", "decision", "approve", "until", "+2d").expect(http.StatusOK, "Approved")
	warns(send("ratio"), "was 67% already, so nothing changed", "It still returns to 34%", "Ratio 67% until")
	send("ratio", "permanent", "on").expect(http.StatusOK, "It no longer returns to 34%").lacks("Ratio 67% until")
	warns(send("ratio", "ratio", "90"), "leaves 67% to lend, and no more is lent")
	warns(send("auto", "min", "10", "max", "40"), "The ratio of 90% lay outside the band, and is now 40%.", "Present ratio 40%")
	send("caution").expect(http.StatusOK, "already, so nothing changed")
	equal(t, "the last event", "auto", ask(s, api.ListAudit, api.AuditQuery{})[0].Action)

	lastYear := time.Now().UTC().AddDate(-1, 0, 9).Format("2006-01-02T15:04")
	send("reserve", "from", lastYear, "until", "+12d").expect(http.StatusBadRequest, "in the past", "Planned returns none").find(`value="(` + lastYear + `)"`)
}
