package web_test

import (
	"flag"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/lab/browser"
	"groupshare/internal/lab/mailbox"
)

var screenshots = flag.String("screenshots", "", "write pictures of every page, at every size of site, to this `directory`")

func pagesOf(groups []modelGroup) []string {
	pages := []string{"", "groups", "nodes", "accounting", "audit", "signin"}
	if len(groups) > 0 {
		pages = append(pages, "groups/juno", "groups/bes", "nodes/bes002")
	}
	return pages
}

// trouble gives the pages something of everything to show.
func (s *site) trouble() {
	ask(s, api.CordonNodes, api.CordonOrder{Nodes: []string{"bes002"}, Action: api.CordonDrain, Why: "Kernel update, ticket 4711"})
	ask(s, api.CordonNodes, api.CordonOrder{Nodes: []string{"bes003"}, Action: api.CordonOut, Why: "Memory errors"})
	ask(s, api.CordonNodes, api.CordonOrder{Nodes: []string{"bes*"}, Action: api.CordonOut, From: time.Now().AddDate(0, 0, 20), Why: "Power work"})
	day := func(days int) string { return time.Now().UTC().AddDate(0, 0, days).Format(time.DateOnly) }
	ask(s, api.RecordAwards, api.NewAwards{From: day(-20), Until: day(345), Awards: []api.NewAward{{Group: "bes", CoreYears: 400}}})
	ask(s, api.SetStanding, api.StandingRequest{Group: "bes", Min: new(60), Max: new(90)})
	ask(s, api.PlanReturn, api.ReturnRequest{Group: "bes", From: time.Now().AddDate(0, 0, 9), Until: time.Now().AddDate(0, 0, 12), Why: "Reprocessing"})
}

type screen struct {
	name   string
	width  int64
	scheme string
}

// checkLayout wants the open page not to scroll sideways, and every field to have a label.
func checkLayout(t *testing.T, b *browser.Browser, name string) {
	screens := []screen{{"phone", 360, "dark"}}
	if *screenshots != "" {
		screens = append(screens, screen{"light", 1360, "light"}, screen{"dark", 1360, "dark"})
	}
	for _, screen := range screens {
		b.Emulate(screen.width, 800, screen.scheme)
		if over := b.Eval("document.documentElement.scrollWidth - innerWidth"); over != "0" {
			t.Errorf("%s is %s pixels too wide for the %s screen", name, over, screen.name)
		}
		if *screenshots != "" {
			b.Screenshot(filepath.Join(*screenshots, name+"-"+screen.name+".png"))
		}
	}
	b.Emulate(360, 800, "light")
	b.Eval(`document.documentElement.style.fontSize = "200%", document.body.style.fontSize = "28px"`)
	if hidden := b.Eval(`[...document.querySelectorAll(".top a, .top button")].filter(a => a.getBoundingClientRect().right > 360).map(a => a.text)`); hidden != "" {
		t.Errorf("with large text, %s has these off a phone's screen: %s", name, hidden)
	}
	if fields := b.Eval(`[...document.querySelectorAll("input:not([type=hidden]), select")].filter(f => !f.labels.length && !f.ariaLabel).map(f => f.name)`); fields != "" {
		t.Errorf("%s has fields with no label: %s", name, fields)
	}
}

func TestPledgesInABrowser(t *testing.T) {
	s := startSite(t, tinyModel(), 0, pledgedSite)
	s.importPledged()
	b := browser.Start(t)
	b.SignIn(s.url, s.token("admin", api.Admin, ""))
	b.Open(s.url + "/accounting?from=2025-03-01&to=2025-08-31&unit=hepscore23&group=lhcb")
	checkLayout(t, b, "pledges")
	b.Eval(`document.querySelector("#statement [name=month]").value = "2025-03"`)
	b.Click("#statement button")
	b.AwaitText("h1", "Statement of lhcb for March 2025")
	b.Await(`getComputedStyle(document.querySelector(".headlines")).display === "grid"`) // its own styles are let in
	checkLayout(t, b, "statement")
	if errors := b.ConsoleErrors(); len(errors) > 0 {
		t.Errorf("the console says: %q", errors)
	}
}

func TestInABrowser(t *testing.T) {
	models, days := map[string][]modelGroup{"site": siteModel()}, 4
	if *screenshots != "" {
		models["empty"], models["large"], days = nil, largeModel(), 365
	}
	for name, groups := range models {
		t.Run(name, func(t *testing.T) {
			mail := mailbox.Start(t)
			s, pages := startSite(t, groups, min(days, days*len(groups)), mailSettings(mail)), append(pagesOf(groups), "?span=week")
			if len(groups) > 0 {
				s.trouble()
				pages = append(pages, mailedLink(mail, "proposal", "decide"))
			}
			b := browser.Start(t)
			b.Open(s.url + "/" + s.linkFor("wang"))
			b.Click("#use-link")
			b.AwaitText("h1", "Your jobs")
			checkLayout(t, b, name+"-me")
			b.SignIn(s.url, s.token("admin", api.Admin, ""))
			for _, page := range append(pages, "hosts") {
				b.Open(s.url + "/" + page)
				checkLayout(t, b, name+"-"+regexp.MustCompile(`\W+[A-Z0-9]*`).ReplaceAllString(page, "-"))
			}
			if errors := b.ConsoleErrors(); len(errors) > 0 {
				t.Errorf("the console says: %q", errors)
			}

			t.Log("a refusal keeps the form as it was typed")
			b.Open(s.url + "/nodes")
			b.Type("#orders [name=nodes]", "nowhere1")
			b.Type("#orders [name=why]", "typo")
			b.Click("#orders [value=drain]")
			b.AwaitText("#notice .bad", "nowhere1")
			b.Await(`document.querySelector("#orders [name=why]").value === "typo"`)

			t.Log("a page whose server is gone says so")
			s.stop()
			b.Await(`document.querySelector(".offline").checkVisibility()`)
		})
	}
}
