package api

import (
	"context"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/go-hclog"
)

type openGate struct{}

func (openGate) Authenticate(string) (Caller, error) { return Caller{Name: "test", Role: Admin}, nil }
func (openGate) AnonymousRead() bool                 { return false }
func (openGate) Canonical(group string) string       { return group }

type everyKind struct {
	Name  string    `json:"-" path:"name"`
	Tags  []string  `json:"-" query:"tag"`
	Count int       `json:"-" query:"count"`
	All   bool      `json:"-" query:"all"`
	Since time.Time `json:"-" query:"since"`
	Why   string    `json:"why"`
}

var echo = Declare[everyKind, None](http.MethodPost, "/echo/{name}", Anyone, "").WithMaxBody(1000)

func echoMux(got *everyKind) *Mux {
	mux := NewMux(openGate{}, hclog.NewNullLogger())
	Handle(mux, echo, func(_ context.Context, _ Caller, in everyKind) (None, error) {
		*got = in
		return None{}, nil
	})
	return mux
}

func post(mux *Mux, target, body string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	// The wrapper hides the length, as a chunked request does.
	mux.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, Prefix+target, io.NopCloser(strings.NewReader(body))))
	return answer
}

func TestARequestArrivesAsSentOverTLS(t *testing.T) {
	var got everyKind
	server := httptest.NewTLSServer(echoMux(&got))
	defer server.Close()
	certificate := filepath.Join(t.TempDir(), "cert.pem")
	if err := os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	other := filepath.Join(t.TempDir(), "other.pem")
	if err := os.WriteFile(other, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte("another")}), 0o600); err != nil {
		t.Fatal(err)
	}
	want := everyKind{Name: "a/b ?#%", Tags: []string{"x&y=", ""}, Count: -3, All: true, Since: time.Unix(1e9, 5).UTC(), Why: "<\"\n>"}
	for settings, trusted := range map[ClientSettings]bool{{CAFile: certificate}: true, {PinnedCert: certificate}: true, {PinnedCert: other}: false, {}: false} {
		got, settings.URL = everyKind{}, server.URL
		client, err := NewClient(settings)
		if err != nil {
			t.Fatal(err)
		}
		if _, err = echo.Call(t.Context(), client, want); (err == nil) != trusted {
			t.Errorf("%+v: got %v", settings, err)
		} else if diff := cmp.Diff(want, got); trusted && diff != "" {
			t.Error(diff)
		}
	}
}

func TestBadRequestsAreRefusedByCause(t *testing.T) {
	for _, c := range []struct {
		query, body string
		status      int
		message     string
	}{
		{"", `{"wy": "x"}`, 400, `unknown field \"wy\"`},
		{"", `{"why": 3}`, 400, "why"},
		{"", `{} {}`, 400, "more after"},
		{"?count=many", "", 400, `count: \"many\" is not a valid int`},
		{"?since=monday", "", 400, "since"},
		{"", strings.Repeat(" ", 1001), 413, "limit of 1000 bytes"},
	} {
		var got everyKind
		answer := post(echoMux(&got), "/echo/x"+c.query, c.body)
		if answer.Code != c.status || !strings.Contains(answer.Body.String(), c.message) || got.Name != "" {
			t.Errorf("%q %.20q: got %d %s", c.query, c.body, answer.Code, answer.Body)
		}
	}
}

func TestAFloodFromOneAddressIsThrottled(t *testing.T) {
	mux, served := echoMux(new(everyKind)), 0
	for served < 100*addressBurst && post(mux, "/echo/x", "").Code == http.StatusOK {
		served++
	}
	if served < addressBurst || served == 100*addressBurst {
		t.Errorf("served %d requests before the first refusal", served)
	}
	if err := mux.Throttle(httptest.NewRequest(http.MethodGet, "/", nil), Caller{Name: "ann", Role: Owner}); err != nil {
		t.Errorf("a token at the same address: %v", err)
	}
}

func FuzzRequest(f *testing.F) {
	f.Add("count=3&all=true&tag=a&since=2027-01-01T00:00:00Z", `{"why": "x"}`)
	f.Add("count=null&all=1", `[`)
	f.Fuzz(func(t *testing.T, query, body string) {
		req := &http.Request{URL: &url.URL{RawQuery: query}, Body: io.NopCloser(strings.NewReader(body))}
		if err := echo.decodeRequest(req, new(everyKind)); err != nil && StatusOf(err)/100 != 4 {
			t.Errorf("got status %d: %v", StatusOf(err), err)
		}
	})
}
