package web_test

import (
	"net/http"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/pool"
)

func TestTermsAreConfirmedOnlyAsTheyHappened(t *testing.T) {
	s := startSite(t, tinyModel(), 4, "")
	c := s.signedIn(t, s.token("ann", api.Owner, "juno"))
	send := func(action string, fields ...string) page { return c.form("groups/juno", "do/"+action).send(fields...) }
	warns := func(p page, texts ...string) { p.expect(http.StatusOK, texts...).find(`<p class="(warn)">`) }

	send("decide", "decision", "approve", "until", "+2d").expect(http.StatusOK, "Approved")
	warns(send("ratio"), "was 67% already, so nothing changed", "It still returns to 34%", "Ratio 67% until")
	send("ratio", "permanent", "on").expect(http.StatusOK, "It no longer returns to 34%").lacks("Ratio 67% until")
	warns(send("ratio", "ratio", "90"), "leaves 80% to lend, and no more is lent")
	warns(send("auto", "min", "10", "max", "40"), "The ratio of 90% lay outside the band, and is now 40%.", "Present ratio 40%")
	send("caution").expect(http.StatusOK, "already, so nothing changed")
	equal(t, "the last event", "auto", ask(s, api.ListAudit, api.AuditQuery{})[0].Action)

	lastYear := time.Now().UTC().AddDate(-1, 0, 9).Format("2006-01-02T15:04")
	send("reserve", "from", lastYear, "until", "+12d").expect(http.StatusBadRequest, "in the past", "Planned returns none").find(`value="(` + lastYear + `)"`)
}

func TestAnOwnerSeesWhatWouldChangeAndThenConfirms(t *testing.T) {
	s := startSite(t, tinyModel(), 0, "[[classes]]\nname = 'big'\nnodes = ['juno003']\n[[classes]]\nname = 'cpu'\n")
	c := s.signedIn(t, s.token("ann", api.Owner, "juno"))
	for _, step := range []struct {
		action         string
		fields         []string
		preview, after string
	}{
		{"ratio", []string{"ratio", "75", "class", "big"}, "juno003 : 24 of 32 cores shared, for up to 3 d. Before: 10 of 32", "Ratio of class big 75%"},
		{"longest_guest", []string{"longest_guest", "12h"}, "for up to 12 h", "Longest guest for juno: 12h."},
		{"partners", []string{"partners", "CMS; bes"}, "to bes and cms only", "Partners bes, cms"},
		{"preemptible", nil, "preemptible guests on any idle core", "Preemptible guests on"},
		{"reclaim_after", []string{"reclaim_after", "never"}, "No core would change now", "Reclaim after never"},
		{"ratio-reset", nil, "No guest is in the way, so the cores are back at once", "Class big follows the ratio of juno again"},
		{"reserve", []string{"from", "+1d", "until", "+2d", "cores", "5"}, "5 cores on juno", "The return of 5 cores is planned"},
	} {
		before := []any{ask(s, api.ListAudit, api.AuditQuery{}), ask(s, api.ListTerms, api.None{})}
		shown := c.form("groups/juno", "do/"+step.action).preview(step.fields...).expect(http.StatusAccepted, "Nothing has changed yet", step.preview)
		equal(t, "after the preview of "+step.action, before, []any{ask(s, api.ListAudit, api.AuditQuery{}), ask(s, api.ListTerms, api.None{})})
		// With no script, the page that shows the preview has the form as it was typed.
		form := c.formOf(shown, "do/"+step.action)
		if step.action == "ratio" {
			form.values.Set("class", shown.find(`<option value="(\w+)" selected`))
		}
		form.preview("confirm", shown.seal()).expect(http.StatusOK, step.after)
	}
	c.form("groups/juno", "do/partners").send("partners", "lhcb").expect(http.StatusBadRequest, "the groups are bes, cms, juno")

	node := ask(s, api.GetNode, api.NodeName{Node: "juno003"})
	equal(t, "the split node", []any{pool.Shared, 10, 22, 7}, []any{node.Mode, node.SharedCores, node.ReservedCores, node.GuaranteedCores})
	c.get("nodes/juno003").expect(http.StatusOK, "Shared 10 cores Reserved 22 cores", "on 10 cores and preemptible jobs on any idle core, only of bes, cms")
}

func TestMembersOnTheGroupsPage(t *testing.T) {
	s := startSite(t, tinyModel(), 0, "")
	c := s.signedIn(t, s.token("ann", api.Owner, "juno"))
	c.form("groups/juno", "do/member-add").send("user", "lii").expect(http.StatusNotFound, `There is no user "lii"`).find(`value="(lii)"`)
	c.form("groups/juno", "do/member-add").send("user", "li").expect(http.StatusOK, "li can submit as juno", "li added by ann", "someone the config")
	stale := c.form("groups/juno", "do/priority")
	ask(s, api.SetPriority, api.PriorityRequest{Group: "juno", User: "li", Priority: "low"})
	stale.send("priority", "high").expect(http.StatusConflict, "the priority of li was normal, and is now low")
	c.get("groups/juno?member=SOME").expect(http.StatusOK, "someone the config").lacks("added by ann")
	c.get("groups/bes").expect(http.StatusOK, "someone the config").lacks("Add member")
}

func TestTheGroupsPageShowsWhatItsReclaimsCostOthers(t *testing.T) {
	s := startSite(t, tinyModel(), 0, "")
	c, start := s.signedIn(t, s.admin), time.Now().Add(-5*time.Hour)
	guest := func(cluster uint32, outcome string, ran time.Duration) api.Run {
		return api.Run{
			Job: pool.GlobalJobID{Schedd: "ap1", Cluster: cluster, Queued: uint32(start.Unix())}, User: "someone", Group: "bes", Tier: "short",
			Node: "juno003.example.org", Owner: "juno", Submit: start, Start: start, End: start.Add(ran),
			Size: pool.Resources{CPUs: 4, MemoryMB: 2000}, Outcome: outcome, Source: "epoch", Preemptible: true,
		}
	}
	ask(s, api.ImportRuns, api.Import{Runs: []api.Run{guest(1, "reclaimed", time.Hour), guest(2, "completed", 3*time.Hour)}})
	c.get("groups/juno").expect(http.StatusOK, "4 CPU hours lost, 25% of what guests ran there", "CPU hours lost bes 4")
	c.get("groups/bes").expect(http.StatusOK).lacks("reclaims cost")
}
