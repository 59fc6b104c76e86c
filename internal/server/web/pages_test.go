package web_test

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/format/chart"
)

func TestAnEmptySiteHasEveryPage(t *testing.T) {
	s := startSite(t, nil, 0, "")
	c := s.signedIn(t, s.admin)
	for path, text := range map[string]string{
		"": "No groups yet", "groups": "No groups yet", "nodes": "No node matches", "accounting": "No run falls", "audit": "sign-in",
	} {
		c.get(path).expect(http.StatusOK, text).lacks("NaN", "Inf")
	}
	for _, path := range []string{"groups/bes", "nodes/n1", "decide/unknown", "nothing", "static/nothing"} {
		c.get(path).expect(http.StatusNotFound)
	}
}

func TestAGroupShowsNoRatioWithoutNodesAndNoShareWithoutUsers(t *testing.T) {
	s := startSite(t, siteModel(), 0, "[groups.old]\nretired = true\nratio = 50\n[groups.new]\nratio = 50\n[groups.theory]\nmembers = ['tom']\n")
	c := s.signedIn(t, s.admin)
	for _, group := range []string{"old", "new"} {
		c.get("groups/"+group).expect(http.StatusOK, "It owns no node").lacks("Approved ratio", "of the shared cores")
	}
	c.get("groups/theory").expect(http.StatusOK, "of the shared cores").lacks("Approved ratio")
}

func TestPagesShowThePool(t *testing.T) {
	s := startSite(t, siteModel(), 4, "")
	s.trouble()
	c := s.signedIn(t, s.admin)
	groups := ask(s, api.GetStatus, api.None{}).Groups
	juno, busy := groups[slices.IndexFunc(groups, func(g api.GroupStatus) bool { return g.Group == "juno" })], 0
	for _, g := range groups {
		busy += g.OwnUse + g.Lent
	}
	c.get("").expect(http.StatusOK, chart.Number(float64(busy))+" of 12,992 cores", "A proposal asks juno to lend", "1 node is out.", "draining 1")
	c.get("groups?sort=owned").expect(http.StatusOK, "Its work bes 80% 3,200")
	// 20% of 60 nodes of 32 cores.
	c.get("groups/juno").expect(http.StatusOK, "Guarantee 384 cores Approved ratio 40% Present ratio 40%", "The guarantee is 20%",
		fmt.Sprintf("Now it lends %d cores", juno.Lent), "instead of 40%?", "Gone at the latest bes", "in the 4 d on record")
	c.get("groups/bes").expect(http.StatusOK, "Standing approval 60% to 90%", "Reprocessing", "No guest runs there now", "used of 400 core-years", "it runs out on", "from its award",
		"When its waiting jobs start", "The first by")

	c.get("nodes").expect(http.StatusOK, "1 to 100 of 406", "atlas001").lacks("lhaaso001")
	c.get("nodes?offset=400").expect(http.StatusOK, "401 to 406 of 406", "lhaaso096").lacks("Next")
	c.get("nodes?q=MEMORY").expect(http.StatusOK, "1 found", "bes003")
	c.get("nodes?q="+url.QueryEscape("juno[001-003]")).expect(http.StatusOK, "3 found")
	c.get("nodes?group=bes&mode=draining").expect(http.StatusOK, "1 found", "bes002")
	c.get("nodes?q="+url.QueryEscape("juno[3")).expect(http.StatusOK, "a [ is not closed")
	c.get("nodes/BES003").expect(http.StatusOK, "bes003.example.org", "Memory errors", "cordon: out")
	ask(s, api.CordonNodes, api.CordonOrder{Nodes: []string{"juno007"}, Action: api.CordonDrain, Why: "Firmware", From: time.Now().AddDate(0, 0, 9)})
	for search, found := range map[string]int{
		"bes001,juno002": 2, "bes001 juno002": 2, "bes001, nowhere1,juno002": 2, "juno[059-070]": 2,
		"planned juno": 1, "cordoned bes": 2, "bes* kernel TICKET": 1, "unhealthy": 0,
	} {
		c.get("nodes?q="+url.QueryEscape(search)).expect(http.StatusOK, fmt.Sprintf("Nodes %d found", found))
	}
	c.get("audit?q=ticket+bes002+kernel").expect(http.StatusOK, "Kernel update", time.Now().UTC().Format("Jan 2006")).lacks("Memory errors")
	c.get("audit?q=kernel&to=2020-01-01").expect(http.StatusOK, "No event matches")
	c.get("audit?q=kernel&from=2020-01-01").expect(http.StatusOK, "Kernel update")
	c.get("audit?from=someday").expect(http.StatusOK, "someday")
	c.get("audit?q=4711").expect(http.StatusOK, "Kernel update").lacks("Memory errors")
	c.get("audit?group=juno").expect(http.StatusOK, "starting ratio 40%").lacks("starting ratio 80%")

	s.pool.stop()
	s.reread()
	s.await("the mark of stale data", func() bool { return strings.Contains(c.get("nodes").text(), "Stale. The schedd ap1 last answered") })
}

func TestAccountingShowsThePeriod(t *testing.T) {
	s := startSite(t, siteModel(), 4, "")
	c := s.signedIn(t, s.admin)
	start := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -3)
	query, period := api.LedgerQuery{From: start, Until: start.AddDate(0, 0, 2)}, fmt.Sprintf("?from=%s&to=%s", start.Format(time.DateOnly), start.AddDate(0, 0, 1).Format(time.DateOnly))
	report, loans := ask(s, api.GetReport, api.ReportQuery{LedgerQuery: query}), ask(s, api.ListLoans, query)

	p := c.get("accounting"+period).expect(http.StatusOK, "in "+chart.Number(float64(report.Total.Runs))+" runs")
	p.find(`Used</h2><p class="figure" title="(` + chart.Number(report.Total.CPUHours) + `)"`)
	for _, loan := range loans {
		p.find(fmt.Sprintf(`title="(%s lent %s to %s)"`, loan.Lender, chart.Number(loan.CPUHours), loan.Borrower))
	}
	for link, rows := range map[string]int{p.find(`id="download" href="./([^"]+)"`): len(report.Rows), "accounting.csv" + period + "&matrix=yes": len(loans)} {
		records, err := csv.NewReader(strings.NewReader(c.get(link).expect(http.StatusOK).html)).ReadAll()
		if err != nil || rows == 0 || len(records) != rows+1 {
			t.Errorf("%s has %d records and the error %v, want a header and %d rows", link, len(records), err, rows)
		}
	}
	c.get("accounting?from=2027-02-01&to=2027-01-01").expect(http.StatusBadRequest, "not before its end")
}

func TestFormsWorkWithoutAScript(t *testing.T) {
	s := startSite(t, tinyModel(), 4, "")
	owner, admin := s.signedIn(t, s.token("ann", api.Owner, "juno")), s.signedIn(t, s.admin)
	own := func(action string, fields ...string) page {
		return owner.form("groups/juno", "do/"+action).send(fields...)
	}
	decide := owner.form("groups/juno", "do/decide")
	decide.send("decision", "reject", "why", "Busy soon").expect(http.StatusOK, "Rejected: juno goes on lending 34%.").lacks("instead of 34%?")
	admin.get("groups/juno").expect(http.StatusOK, "Last proposal to lend 67% instead of 34% rejected by ann", "Busy soon")
	decide.send("decision", "approve").expect(http.StatusConflict)
	own("ratio", "ratio", "67").expect(http.StatusOK, "The ratio of juno is now 67%.", "Present ratio 67%")
	owner.get("groups/juno").lacks("is now 67%")
	own("auto", "min", "40", "max", "90").expect(http.StatusOK, "Standing approval 40% to 90%")
	own("auto-revoke").expect(http.StatusOK, "Standing approval none")
	own("filler", "filler", "on").expect(http.StatusOK, "Filler on")
	own("caution", "caution", "70").expect(http.StatusOK, "Caution 70")
	from := time.Now().UTC().AddDate(0, 0, 9)
	own("reserve", "from", from.Format("2006-01-02T15:04"), "until", "+12d", "nodes", "1").expect(http.StatusOK, "The return of 1 node is planned", from.Format("15:04"))
	own("reserve-cancel").expect(http.StatusOK, "Planned returns none")
	own("reserve", "from", "+1m", "until", "+1h").expect(http.StatusOK).find(`<p class="(warn)">`) // its guests may outlast that

	order := func(fields ...string) page {
		return admin.form("nodes/cms001", "do/order").send(append(fields, "nodes", "cms[001-002]", "why", "<i>fans</i>")...)
	}
	order("order", "drain", "deadline", "2h").expect(http.StatusOK, "cms[001-002]: draining.", "<i>fans</i>", "Evicts at")
	order("order", "out").expect(http.StatusOK, "cms[001-002]: out.")
	order("order", "in").expect(http.StatusOK, "cms[001-002]: in.", "nothing keeps this node out")
	admin.form("nodes", "do/pause").send("why", "Moving").expect(http.StatusOK, "Automatic removals are paused.")
	admin.get("nodes").expect(http.StatusOK, "were paused by local admin")
}

func TestLiveAnswersAfterTheNextCycle(t *testing.T) {
	s := startSite(t, tinyModel(), 0, "")
	c := s.signedIn(t, s.admin)
	live := func() string { return c.get("").find(`data-live="./([^"]+)"`) }
	before := live()
	go s.reread()
	c.get(before).expect(http.StatusNoContent)
	if after := live(); after == before {
		t.Errorf("the wait at %s ended with no cycle", before)
	}
}
