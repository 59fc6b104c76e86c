package web_test

import (
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/lab/browser"
	"groupshare/recovery"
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
	ask(s, api.CordonNodes, api.CordonOrder{Nodes: []string{"bes002"}, Action: recovery.Drain, Why: "Kernel update, ticket 4711"})
	ask(s, api.CordonNodes, api.CordonOrder{Nodes: []string{"bes003"}, Action: recovery.Out, Why: "Memory errors"})
	day := func(days int) string { return time.Now().UTC().AddDate(0, 0, days).Format(time.DateOnly) }
	ask(s, api.RecordAwards, api.NewAwards{From: day(-20), Until: day(345), Awards: []api.NewAward{{Group: "bes", CoreYears: 400}}})
	ask(s, api.SetStanding, api.StandingRequest{Group: "bes", Min: new(60), Max: new(90)})
	ask(s, api.PlanReturn, api.ReturnRequest{Group: "bes", From: time.Now().AddDate(0, 0, 9), Until: time.Now().AddDate(0, 0, 12), Why: "Reprocessing"})
}

// No page may scroll sideways, or leave a field without a label, or upset the console.
func TestLayout(t *testing.T) {
	models, days := map[string][]modelGroup{"site": siteModel()}, 4
	type screen struct {
		width  int64
		scheme string
	}
	screens := map[string]screen{"phone": {360, "dark"}}
	if *screenshots != "" {
		models["empty"], models["large"], days = nil, largeModel(), 365
		screens["light"], screens["dark"] = screen{1360, "light"}, screen{1360, "dark"}
	}
	for name, groups := range models {
		t.Run(name, func(t *testing.T) {
			s := startSite(t, groups, min(days, days*len(groups)), "")
			if len(groups) > 0 {
				s.trouble()
			}
			b := browser.Start(t)
			b.SignIn(s.url, s.token("alice", api.Admin, ""))
			for _, page := range append(pagesOf(groups), "?span=week") {
				b.Open(s.url + "/" + page)
				for screenName, screen := range screens {
					b.Emulate(screen.width, 800, screen.scheme)
					if over := b.Eval("document.documentElement.scrollWidth - innerWidth"); over != "0" {
						t.Errorf("/%s is %s pixels too wide for the %s screen", page, over, screenName)
					}
					if *screenshots != "" {
						b.Screenshot(filepath.Join(*screenshots, fmt.Sprintf("%s-%s-%s.png", name, strings.NewReplacer("/", "-", "?span=", "").Replace(page), screenName)))
					}
				}
				if fields := b.Eval(`[...document.querySelectorAll("input:not([type=hidden]), select")].filter(f => !f.labels.length && !f.ariaLabel).map(f => f.name)`); fields != "" {
					t.Errorf("/%s has fields with no label: %s", page, fields)
				}
			}
			if errors := b.ConsoleErrors(); len(errors) > 0 {
				t.Errorf("the console says: %q", errors)
			}
		})
	}
}
