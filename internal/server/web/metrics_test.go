package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/api"
)

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "promtool", args...)
	cmd.Stdin = strings.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %s (from scripts/install-monitors): %v\n%s", args, err, out)
	}
}

func read(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("../../..", file))
	check(t, err)
	return string(data)
}

func (s *site) scrape(t testing.TB, token string) page {
	c := newClient(t, s.url)
	if token != "" {
		c.header.Set("Authorization", "Bearer "+token)
	}
	return c.get("metrics")
}

func TestMetricsNeedAToken(t *testing.T) {
	s := startSite(t, nil, 0, "")
	for token, status := range map[string]int{
		"": http.StatusUnauthorized, "gs_guess": http.StatusUnauthorized, s.token("agents", api.Agent, ""): http.StatusForbidden,
		s.token("prometheus", api.Monitor, ""): http.StatusOK, s.token("eve", api.Viewer, ""): http.StatusOK,
	} {
		s.scrape(t, token).expect(status)
	}
	startSite(t, nil, 0, "server.anonymous_read = true").scrape(t, "").expect(http.StatusOK, "groupshare_build_info")
}

func TestMetrics(t *testing.T) {
	s := startSite(t, tinyModel(), 4, "")
	s.trouble()
	scraped := s.scrape(t, s.admin).expect(http.StatusOK,
		`groupshare_group_owned_cores{group="juno"} 96 `, `groupshare_group_mode_cores{group="juno",mode="shared"} 32 `,
		`groupshare_group_approved_ratio{group="juno"} 0.34 `, `groupshare_nodes{group="bes",mode="out"} 1 `,
		`groupshare_nodes{group="cms",mode="out"} 0 `, `groupshare_cordons{state="active"} 2 `, `groupshare_source_stale{kind="schedd",name="ap1"} 0 `,
	).html
	promtool(t, scraped, "check", "metrics")

	namesIn := func(text string) []string {
		return slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`groupshare_\w+`).FindAllString(text, -1))))
	}
	if diff := cmp.Diff(namesIn(scraped), namesIn(read(t, "docs/metrics.md"))); diff != "" {
		t.Errorf("docs/metrics.md (-served +listed):\n%s", diff)
	}
	for _, file := range []string{"packaging/metrics/alerts.yml", "packaging/metrics/grafana.json"} {
		for _, name := range namesIn(read(t, file)) {
			if !slices.Contains(namesIn(scraped), name) {
				t.Errorf("%s uses %s, which is not served", file, name)
			}
		}
	}
}

func TestAlertRules(t *testing.T) {
	promtool(t, "", "check", "rules", "../../../packaging/metrics/alerts.yml")
	promtool(t, "", "test", "rules", "testdata/alerts_test.yml")
}

// promtool parses the panels' queries as recording rules.
func TestGrafanaQueries(t *testing.T) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	check(t, json.Unmarshal([]byte(read(t, "packaging/metrics/grafana.json")), &dashboard))
	rules := "groups:\n- name: panels\n  rules:\n"
	for i, panel := range dashboard.Panels {
		for j, target := range panel.Targets {
			rules += fmt.Sprintf("  - {record: panel_%d_%d, expr: %q}\n", i, j, target.Expr)
		}
	}
	if len(dashboard.Panels) == 0 {
		t.Fatal("the dashboard has no panel")
	}
	file := filepath.Join(t.TempDir(), "panels.yml")
	check(t, os.WriteFile(file, []byte(rules), 0o600))
	promtool(t, "", "check", "rules", file)
}
