package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/api"
	"groupshare/internal/pool"
)

func (f *fixture) hook(method, token, body string) (status int, receipt api.HookReceipt) {
	request := httptest.NewRequest(method, api.Prefix+api.AlertmanagerHook.Path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+token)
	answer := httptest.NewRecorder()
	f.ServeHTTP(answer, request)
	f.check(json.Unmarshal(answer.Body.Bytes(), &receipt))
	return answer.Code, receipt
}

func criticalAlerts(nodes ...pool.Node) string {
	alerts := make([]string, len(nodes))
	for i, node := range nodes {
		alerts[i] = fmt.Sprintf(`{"status":"firing","labels":{"alertname":"Down","severity":"critical","instance":"%s:9100"}}`, node.Name)
	}
	return `{"alerts":[` + strings.Join(alerts, ",") + "]}"
}

func nodesOut(c stepped) (n int) {
	for _, decision := range c.Result.Nodes {
		if decision.Directive.Mode == pool.Out {
			n++
		}
	}
	return n
}

func TestHookForEachOfTenThousandNodesStopsAtTheCap(t *testing.T) {
	f := newFixture(t, "groups.bes.nodes = [\"bes*\"]\nrecovery.pool_limit = {nodes = 50}")
	like := f.pool.nodes[0]
	f.pool.nodes = nil
	for i := range 10_000 {
		like.Name = fmt.Sprintf("bes%04d", i)
		f.pool.nodes = append(f.pool.nodes, like)
	}
	f.step(0)
	status, receipt := f.hook(http.MethodPost, f.token("prom", api.Monitor, ""), criticalAlerts(f.pool.nodes...))
	c := f.step(0)
	warned := strings.Contains(fmt.Sprint(c.Warnings), "9950 nodes waiting")
	if diff := cmp.Diff([]any{200, api.HookReceipt{Cordoned: 50, Waiting: 9950}, 50, true}, []any{status, receipt, nodesOut(c), warned}); diff != "" {
		t.Errorf("status, receipt, nodes out, warned (-want +got):\n%s", diff)
	}
}

func TestHookRefusesBadBodiesWhole(t *testing.T) {
	f := newFixture(t, coreConfig)
	f.step(0)
	token, good := f.token("prom", api.Monitor, ""), criticalAlerts(f.pool.nodes[0])
	for body, want := range map[string]int{
		good + strings.Repeat(" ", api.MaxHookBody):              http.StatusRequestEntityTooLarge,
		good[:len(good)-1]:                                       http.StatusBadRequest,
		strings.Replace(good, "]}", `,{"status":"unsure"}]}`, 1): http.StatusBadRequest,
	} {
		if status, _ := f.hook(http.MethodPost, token, body); status != want || nodesOut(f.step(0)) != 0 {
			t.Errorf("%.200s: status %d, want %d and no node out", body, status, want)
		}
	}
	if status, _ := f.hook(http.MethodPut, token, good); status != http.StatusOK || nodesOut(f.step(0)) != 1 {
		t.Errorf("the sound body had status %d, or took no node out", status)
	}
}

func TestHookIsAnsweredBeforeThePoolIsReadAgain(t *testing.T) {
	f := newFixture(t, coreConfig)
	f.step(0)
	token := f.token("prom", api.Monitor, "")
	f.start(coreConfig, false)
	if _, receipt := f.hook(http.MethodPost, token, criticalAlerts(f.pool.nodes[0])); receipt != (api.HookReceipt{Cordoned: 1}) {
		t.Errorf("got %+v", receipt)
	}
}
