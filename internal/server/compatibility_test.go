package server

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/store"
)

// keptStore is a store as a release wrote it, with what that release answered from it.
// Never write one anew: later releases must open these very bytes.
type keptStore struct {
	Config  string         `json:"config"`
	Token   string         `json:"token"`
	Now     time.Time      `json:"now"`
	Answers map[string]any `json:"answers"`
}

func keptPath(dir string, format int, suffix string) string {
	return fmt.Sprintf("%s/store-%d.%s", dir, format, suffix)
}

func TestStoresOfEveryFormatOpenWhole(t *testing.T) {
	for format := 1; format <= store.FormatVersion; format++ {
		dir := "testdata"
		// Until it is released, the present format may change, and its store is made afresh.
		if _, err := os.Stat(keptPath(dir, format, "db.gz")); err != nil && format == store.FormatVersion {
			if os.Getenv("GROUPSHARE_KEEP_STORE") == "" {
				dir = t.TempDir()
			}
			keepStore(t, dir)
		}
		f, kept := openKeptStore(t, dir, format)
		f.step(0)
		f.step(0) // in which the nodes show what this release tells them
		for path, want := range kept.Answers {
			wantWithin(t, path, want, f.send(kept.Token, "GET "+path, ""))
		}
	}
}

func TestOwnersOfFormat1AreToldOnceOfSplitNodes(t *testing.T) {
	f, kept := openKeptStore(t, "testdata", 1)
	// Half of three nodes was one node.
	config := strings.Replace(kept.Config, "minimum_share = 0", "minimum_share = 50", 1)
	for range 2 {
		f.start(config, false)
		f.step(0)
	}
	told := ask(f, api.ListAudit, api.AuditQuery{Search: "split-nodes"})
	wantEqual(t, []string{"bes: with the ratio unchanged, it now lends 6 cores in place of 4"}, api.List(told, func(e api.AuditEvent) string { return e.Group + ": " + e.Detail }))
}

func openKeptStore(t *testing.T, dir string, format int) (*fixture, keptStore) {
	f := newFixture(t, coreConfig)
	var kept keptStore
	text, err := os.ReadFile(keptPath(dir, format, "json"))
	f.check(err)
	f.check(json.Unmarshal(text, &kept))
	packed, err := os.ReadFile(keptPath(dir, format, "db.gz"))
	f.check(err)
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	f.check(err)
	data, err := io.ReadAll(unpacked)
	f.check(err)
	f.path += ".kept"
	f.check(os.WriteFile(f.path, data, 0o600))

	f.pool.now = kept.Now
	f.start(kept.Config, false)
	return f, kept
}

// wantWithin lets a later release add fields to an answer, and events to the head of the audit log.
func wantWithin(t *testing.T, path string, want, got any) {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name, value := range want {
			wantWithin(t, path+"."+name, value, fields[name])
		}
	case []any:
		list, _ := got.([]any)
		if strings.HasPrefix(path, "/audit") {
			list = list[max(0, len(list)-len(want)):]
		}
		if len(list) != len(want) {
			t.Errorf("%s: got %d entries, want %d", path, len(list), len(want))
			return
		}
		for i, value := range want {
			wantWithin(t, fmt.Sprintf("%s[%d]", path, i), value, list[i])
		}
	default:
		if want != got {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	}
}

func (f *fixture) send(token, request, body string) (answer any) {
	f.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	req := httptest.NewRequest(method, api.Prefix+path, strings.NewReader(body))
	req.Header.Set("Authorization", "Bearer "+token)
	recorder := httptest.NewRecorder()
	f.ServeHTTP(recorder, req)
	if recorder.Code != http.StatusOK || json.Unmarshal(recorder.Body.Bytes(), &answer) != nil {
		f.t.Fatalf("%s: %d %s", request, recorder.Code, recorder.Body)
	}
	return answer
}

// keepStore uses every feature that stores something, and keeps the result as the present format's fixture.
func keepStore(t *testing.T, dir string) {
	kept := keptStore{Answers: map[string]any{}, Config: `site.admins = ["admin@example.org"]
tuning.window = "70s"
notices = {smtp = "127.0.0.1:1", from = "pool@example.org"}
` + strings.Replace(coreConfig, "ratio = 67", "ratio = 34\nowners = ['bes@example.org']", 1)}
	f := newFixture(t, kept.Config)
	kept.Token = f.token("root", api.Admin, "")
	f.token("ann", api.Owner, "bes")
	f.pool.waiting = f.backlog("cms")
	for range 40 {
		f.step(2 * time.Second)
	}
	stop := f.keepCyclingUntilStopped()
	for _, request := range [][2]string{
		{"PUT /groups/cms/auto", `{"min": 0, "max": 0}`},
		{"PUT /groups/cms/filler", `{"filler": true, "why": "idle at night"}`},
		{"PUT /groups/cms/caution", `{"caution": 50}`},
		{"POST /groups/bes/returns", `{"from": "2027-02-01T00:00:00Z", "until": "2027-02-08T00:00:00Z", "count": 1}`},
		{"POST /cordons", `{"nodes": ["bes2"], "action": "bar", "barred": ["cms"], "why": "no file system"}`},
		{"POST /hooks/alertmanager", `{"alerts": [{"status": "firing", "labels": {"alertname": "Disk", "instance": "cms1", "severity": "critical"}}]}`},
		{"POST /awards", `{"from": "2027-01-01", "until": "2028-01-01", "awards": [{"group": "cms", "core_years": 10}]}`},
		{"POST /agent/runs", `{"collector": {"host": "ap1", "file": "epochs"},
			"gaps": [{"host": "ap1", "from": "2027-01-02T01:00:00Z", "until": "2027-01-02T02:00:00Z", "reason": "rotated away"}],
			"runs": [{"job": "ap1#7.0#1798990000", "user": "carl", "group": "cms", "tier": "short", "node": "bes3", "owner": "bes",
				"submit": "2027-01-03T20:00:00Z", "start": "2027-01-03T22:00:00Z", "end": "2027-01-04T01:00:00Z",
				"size": {"cpus": 2, "memory_mb": 9000}, "outcome": "completed", "source": "epoch"}]}`},
	} {
		f.send(kept.Token, request[0], request[1])
	}
	stop()
	f.step(2 * time.Second)

	kept.Now, f.pool.waiting = f.pool.now, nil
	f.check(f.store.Close())
	data, err := os.ReadFile(f.path)
	f.check(err)
	f.start(kept.Config, false)
	f.step(0)
	for _, path := range strings.Fields(`/audit /tokens /terms /proposals?all=true /returns /notices /cordons /cordons/history /awards
		/nodes/bes2 /history /ledger/runs /ledger/loans /ledger/report /ledger/gaps /ledger/collectors /ledger/verify`) {
		kept.Answers[path] = f.send(kept.Token, "GET "+path, "")
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write(data)
	f.check(err)
	f.check(packer.Close())
	text, err := json.MarshalIndent(kept, "", " ")
	f.check(err)
	f.check(os.WriteFile(keptPath(dir, store.FormatVersion, "db.gz"), packed.Bytes(), 0o644))
	f.check(os.WriteFile(keptPath(dir, store.FormatVersion, "json"), append(text, '\n'), 0o644))
}
