package web_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/api"
	"groupshare/internal/lab/browser"
	"groupshare/internal/lab/mailbox"
)

func equal(t *testing.T, what string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (s *site) planReturn(days int) {
	from := time.Now().AddDate(0, 0, days)
	ask(s, api.PlanReturn, api.ReturnRequest{Group: "juno", From: from, Until: from.Add(time.Hour)})
}

func (s *site) returns() int { return len(ask(s, api.ListReturns, api.ReturnQuery{})) }

func (s *site) fire(nodes ...string) {
	for _, node := range nodes {
		ask(s, api.JSONHook, api.HookMessage{Body: []byte(`{"node": "` + node + `", "check": "disk", "status": "firing"}`)})
	}
}

func TestAFormSentTwiceGivesItsFirstResult(t *testing.T) {
	s := startSite(t, tinyModel(), 0, "")
	c := s.signedIn(t, s.token("ann", api.Owner, "juno"))
	form := c.form("groups/juno", "do/reserve")
	seal := form.preview("from", "+9d", "until", "+10d").seal()
	var sending sync.WaitGroup
	for range 8 {
		sending.Go(func() {
			form.send("from", "+9d", "until", "+10d", "confirm", seal).expect(http.StatusOK, "is planned from")
		})
	}
	sending.Wait()
	equal(t, "returns", 1, s.returns())

	cancel := c.form("groups/juno", "do/reserve-cancel")
	cancel.send().expect(http.StatusOK, "is cancelled")
	receipt := cancel.send().expect(http.StatusOK, "is cancelled").url.RequestURI()
	s.signedIn(t, s.admin).get(receipt[1:]).lacks("is cancelled")

	t.Log("a server that has forgotten the form finds it stale")
	form = c.form("groups/juno", "do/reserve")
	form.send("from", "+9d", "until", "+10d").expect(http.StatusOK)
	s.stop()
	t.Cleanup(s.run(time.Now))
	c.base = s.url
	form.send("from", "+9d", "until", "+10d").expect(http.StatusConflict, "return 2 was not there, and is now planned by ann")
	equal(t, "returns", 1, s.returns())
}

func TestAStaleFormShowsWhatChangedAndDoesNothing(t *testing.T) {
	s := startSite(t, tinyModel(), 0, "")
	c := s.signedIn(t, s.token("ann", api.Admin, ""))
	band := func(low int) func() {
		return func() { ask(s, api.SetStanding, api.StandingRequest{Group: "juno", Min: &low, Max: new(90)}) }
	}
	pause := func(paused bool) func() {
		return func() { ask(s, api.PauseRecovery, api.PauseOrder{Paused: paused, Why: "moving"}) }
	}
	for _, step := range []struct {
		page, action string
		meanwhile    func()
		says         string
	}{
		{"groups/juno", "ratio", func() { ask(s, api.SetRatio, api.RatioRequest{Group: "juno", Ratio: new(60)}) }, "the ratio was 34%, and is now 60%"},
		{"groups/juno", "auto", band(10), "the standing approval was none, and is now 10% to 90%"},
		{"groups/juno", "auto-revoke", band(20), "was 10% to 90%, and is now 20% to 90%"},
		{"groups/juno", "filler", func() { ask(s, api.SetFiller, api.FillerRequest{Group: "juno", Filler: new(true)}) }, "filler was off, and is now on"},
		{"groups/juno", "caution", func() { ask(s, api.SetCaution, api.CautionRequest{Group: "juno", Caution: new(77)}) }, "and is now 77"},
		{"groups/juno", "reserve", func() { s.planReturn(9) }, "return 1 was not there"},
		{"nodes", "pause", pause(true), "was running, and is now paused by local admin"},
		{"nodes", "resume", pause(false), "(moving), and is now running"},
		{"nodes", "order", func() {
			ask(s, api.CordonNodes, api.CordonOrder{Nodes: []string{"cms002"}, Action: api.CordonOut, Why: "bad memory"})
		}, "by local admin: out; bad memory"},
	} {
		form := c.form(step.page, "do/"+step.action)
		step.meanwhile()
		before := ask(s, api.ListAudit, api.AuditQuery{})
		form.send("ratio", "50", "min", "1", "max", "99", "filler", "off", "caution", "5", "from", "", "until", "", "order", "in", "why", "x",
			"nodes", map[bool]string{true: "cms*"}[step.action == "order"]).expect(http.StatusConflict, "Nothing was done", step.says)
		equal(t, "the audit log after a stale "+step.action, before, ask(s, api.ListAudit, api.AuditQuery{}))
	}

	t.Log("a change to something else is no obstacle, and a refused form can be sent again as it is shown")
	ratio, order := c.form("groups/juno", "do/ratio"), c.form("nodes", "do/order")
	band(30)()
	s.fire("bes001")
	ratio.send("ratio", "40").expect(http.StatusOK, "is now 40%")
	order.send("nodes", "cms002", "order", "in", "why", "mended").expect(http.StatusOK, "cms002: in")
	c.formOf(ratio.send("ratio", "50").expect(http.StatusConflict), "do/ratio").send().expect(http.StatusOK, "is now 50%")
}

func TestConfirmAllConfirmsOnlyWhatWasShown(t *testing.T) {
	s := startSite(t, tinyModel(), 0, "")
	s.fire("bes001", "cms001", "juno001", "bes002")
	form := s.signedIn(t, s.admin).form("nodes", "do/confirm")
	s.fire("bes003", "cms002", "cms003", "juno002", "juno003")
	form.send("why", "the rack").expect(http.StatusOK, "bes002,juno001: out.", "Still held back: bes003,cms[002-003],juno[002-003]")
	equal(t, "nodes that are out", 4, ask(s, api.ListNodes, api.NodeQuery{Mode: "out"}).Total)
}

func TestARefusedFormComesBackAsItWasTyped(t *testing.T) {
	s := startSite(t, tinyModel(), 4, "")
	c := s.signedIn(t, s.admin)
	const why = `"><b>fans</b>`
	refused := c.form("nodes?group=cms", "do/order").send("nodes", "cms001", "order", "drain", "deadline", "soon", "why", why, "force", "on")
	refused.expect(http.StatusBadRequest, "Force goes only with Bring in", "3 found").lacks("Bad Request", "fans").find(`(<details class="more" open)`)
	refused.find(`name="force" (checked)`)
	again := c.formOf(refused, "do/order").values
	equal(t, "the form", []string{"cms001", "soon", why}, []string{again.Get("nodes"), again.Get("deadline"), again.Get("why")})
	equal(t, "the page's other form", "", c.formOf(refused, "do/pause").values.Get("why"))

	refused = c.get("accounting?from=2027-02-01&to=2027-01-01&group=cms").expect(http.StatusBadRequest, "not before its end", "Last month")
	refused.find(`name="from"[^>]* value="(2027-02-01)"`)
	refused.find(`<option selected="">(cms)`)
}

func TestSigningInAgainEndsTheOldSession(t *testing.T) {
	s := startSite(t, tinyModel(), 0, "")
	c, old := s.signedIn(t, s.admin), newClient(t, s.url)
	old.header.Set("Cookie", c.http.Jar.Cookies(c.get("").url)[0].String())
	olderTab := c.form("", "signout")
	c.post("signin", "token", s.admin).expect(http.StatusOK, "Sign out")
	old.get("").expect(http.StatusOK, "Sign in with the token")
	olderTab.send().expect(http.StatusOK, "Sign in with the token")
}

// lossyProxy stands before a site, counts the forms that pass, and loses their answers on request.
type lossyProxy struct {
	url    string
	posts  atomic.Int32
	losing atomic.Bool
}

func startLossyProxy(t *testing.T, s *site) *lossyProxy {
	target, err := url.Parse(s.url)
	check(t, err)
	p, forward := new(lossyProxy), httputil.NewSingleHostReverseProxy(target)
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			if p.posts.Add(1); p.losing.Load() {
				forward.ServeHTTP(httptest.NewRecorder(), r)
				panic(http.ErrAbortHandler)
			}
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(func() { front.CloseClientConnections(); front.Close() })
	p.url = front.URL
	return p
}

func TestFormsInABrowser(t *testing.T) {
	mail := mailbox.Start(t)
	s := startSite(t, tinyModel(), 4, mailSettings(mail))
	proxy := startLossyProxy(t, s)
	b := browser.Start(t)
	says := func(text string) string {
		return `document.querySelector("#notice").textContent.includes("` + text + `") && !document.querySelector("[aria-busy]")`
	}
	// A click's form is busy at once, so one that is not has sent all that it will.
	sendsOnce := func(selector, between string) {
		t.Helper()
		before := proxy.posts.Load()
		// Each button is scrolled to the middle of the window, so its click could pass for the second half of the last one.
		b.Await(`!lastClick || performance.now() - lastClick.timeStamp >= DOUBLE_CLICK`)
		b.DoubleClick(selector, between)
		b.Await(`!document.querySelector("[aria-busy]")`)
		equal(t, "forms sent by a double click on "+selector, int32(1), proxy.posts.Load()-before)
	}

	t.Log("double clicks on mailed links")
	b.Open(proxy.url + "/" + mailedLink(mail, "proposal", "decide"))
	sendsOnce("#approve", "true")
	b.AwaitText("main", "67%")
	b.Await(`!document.querySelector("#approve")`)
	b.Open(proxy.url + "/groups/juno?span=day")
	b.Type("[name=address]", mailbox.Address("juno")+"\r")
	b.Await(says("on its way"))
	b.Open(proxy.url + "/" + mailedLink(mail, "Sign in", "signin"))
	b.DoubleClick("#use-link", "true")
	b.Await(`location.href.endsWith("/groups/juno?span=day") && document.querySelector("#filler")`)

	t.Log("a double click whose first half has put another button under the pointer")
	s.planReturn(20)
	s.planReturn(30)
	s.planReturn(40)
	b.Open(proxy.url + "/groups/juno")
	sendsOnce("#return-2 button", says("cancelled"))
	sendsOnce("#filler button", `document.querySelector("#filler .preview")`)
	sendsOnce("#filler [name=confirm]", says("Filler is on"))
	equal(t, "returns and filler", []any{2, true}, []any{s.returns(), ask(s, api.GetTerms, api.TermsGroup{Group: "juno"}).Filler})

	t.Log("a lost answer is shown, and the form can be sent again")
	b.Eval(`Object.entries({from: "2099-01-01T08:00", until: "2099-01-02T08:00"}).forEach(([name, value]) => document.querySelector("#reserve")[name].value = value)`)
	b.Type("#reserve [name=why]", "campaign\r")
	b.AwaitText("#reserve:not([aria-busy]) .preview", "would be free of guests from 1 Jan 2099")
	proxy.losing.Store(true)
	b.Type("#reserve [name=confirm]", "\r")
	b.Await(says("did not answer"))
	b.AwaitText(".returns", "campaign")
	equal(t, "what was typed", "campaign", b.Eval(`document.querySelector("#reserve [name=why]").value`))
	proxy.losing.Store(false)
	b.Type("#reserve [name=confirm]", "\r")
	b.Await(says("is planned from 1 Jan 2099"))
	equal(t, "returns", 3, s.returns())

	t.Log("a preview outlasts a refresh, and is of what was typed last")
	b.Emulate(360, 800, "light")
	retype := func(ratio string) {
		b.Eval(`document.querySelector("#ratio [name=ratio]").value = ""`)
		b.Type("#ratio [name=ratio]", ratio)
	}
	retype("50\r")
	b.AwaitText("#ratio:not([aria-busy]) .preview", "It would share 48 cores in place of 64")
	ask(s, api.AddMember, api.MemberRequest{Group: "juno", User: "li"})
	b.AwaitText("#member-li", "added by")
	checkLayout(t, b, "preview")
	retype("25")
	b.Type("#ratio [name=confirm]", "\r")
	b.AwaitText("#ratio:not([aria-busy]) .preview", "It would share 24 cores in place of 64")
	equal(t, "the ratio before it is confirmed", 67, ask(s, api.GetTerms, api.TermsGroup{Group: "juno"}).Ratio)
	b.Type("#ratio [name=confirm]", "\r")
	b.Await(says("The ratio of juno is now 25%") + ` && !document.querySelector(".preview") && document.querySelector("#map .split")`)

	t.Log("an owner ranks a member, and removes them")
	b.Eval(`document.querySelector("#member-li select").value = "high"`)
	b.Type("#member-li select + button", "\r")
	b.Await(says("The priority of li in juno is now high") + ` && document.querySelector("#member-li select").value === "high"`)
	b.Type("#member-li .danger", "\r")
	b.Await(says("li is removed") + ` && !document.querySelector("#member-li")`)

	t.Log("a colleague pauses while an admin types")
	b.SignIn(proxy.url, s.token("ann", api.Admin, ""))
	b.Open(proxy.url + "/nodes")
	b.Type("#pause [name=why]", "moving")
	ask(s, api.PauseRecovery, api.PauseOrder{Paused: true, Why: "storm"})
	b.AwaitText("#recovery", "storm")
	b.Type("#pause [name=why]", "\r")
	b.Await(says("is now paused by local admin"))
	equal(t, "the form for the next Enter", "Resume,", b.Eval(`[document.querySelector("#pause button").textContent, document.querySelector("#pause [name=why]").value]`))
	equal(t, "the pause", true, ask(s, api.GetRecovery, api.None{}).Pause.Paused)

	t.Log("Enter in the order form orders nothing")
	b.Open(proxy.url + "/nodes/cms001")
	b.Type("#order [name=why]", "mended\r")
	b.Await(says("press Drain, Take out or Bring in"))
	equal(t, "cordons", 0, len(ask(s, api.ListCordons, api.CordonQuery{})))

	t.Log("what was typed outlasts the session")
	ask(s, api.RevokeToken, api.TokenName{Name: "ann"})
	s.reread()
	b.Await(says("You are signed out"))
	equal(t, "what was typed", "mended", b.Eval(`document.querySelector("#order [name=why]").value`))
	for _, message := range b.ConsoleErrors() {
		if !strings.Contains(message, "Failed to load resource") {
			t.Errorf("the console says %q", message)
		}
	}
}
