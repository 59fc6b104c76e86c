// Package provider runs a real provider of OpenID Connect, Glewlwyd, on loopback for tests. It demands PKCE and a client's secret.
package provider

import (
	"bytes"
	"crypto/rsa"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"groupshare/internal/lab"
)

// The one client, and everybody's password.
const (
	ClientID     = "groupshare"
	clientSecret = "the-secret-of-the-lab"
	password     = "correct horse battery"
)

// Server is a provider.
type Server struct {
	// Issuer is its URL.
	Issuer string

	t     testing.TB
	dir   string
	front *httptest.Server
	admin *http.Client
	key   *rsa.PrivateKey

	fault   atomic.Pointer[Fault]
	stopped atomic.Bool
}

// Start starts a provider that ends with the test. It sends people back to callback, and nowhere else.
func Start(t testing.TB, callback string) *Server {
	t.Helper()
	program, err := exec.LookPath("glewlwyd")
	if err != nil {
		t.Fatalf("%v: run scripts/install-provider", err)
	}
	s := &Server{t: t, dir: t.TempDir()}
	program, err = filepath.EvalSymlinks(program)
	s.must(err)
	usr := filepath.Dir(filepath.Dir(program))
	port, err := lab.ReservePort()
	s.must(err)
	t.Cleanup(port.Release)
	s.startFront(usr, port.Address)
	s.writeFiles(usr, port.Address)

	process, err := lab.StartProcess(exec.Command(program, "--config-file="+s.path("glewlwyd.conf")), syscall.SIGKILL)
	s.must(err)
	t.Cleanup(func() {
		s.must(process.Kill())
		<-process.Done
		if log, err := os.ReadFile(s.path("log")); err == nil && t.Failed() {
			t.Logf("the provider's log:\n%s", log)
		}
	})
	s.must(lab.Wait(t.Context(), "the provider to listen", func() error {
		conn, err := net.Dial("tcp", port.Address)
		if err != nil {
			return err
		}
		return conn.Close()
	}))
	s.configure(callback)
	return s
}

// startFront serves the provider's pages, and passes its API on, as the web server of a site would.
func (s *Server) startFront(usr, address string) {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.ModifyResponse = s.spoil
	proxy.Transport = &http.Transport{DisableKeepAlives: true}
	mux := http.NewServeMux()
	mux.Handle("/api/", proxy)
	mux.Handle("/config/", proxy)
	mux.HandleFunc("/config.json", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(w, r, filepath.Join(usr, "share/glewlwyd/templates/config.json"))
	})
	mux.Handle("/", http.FileServer(http.Dir(filepath.Join(usr, "share/glewlwyd/webapp"))))
	s.front = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.stopped.Load() {
			panic(http.ErrAbortHandler)
		}
		mux.ServeHTTP(w, r)
	}))
	s.t.Cleanup(s.front.Close)
	s.Issuer = s.front.URL + "/api/oidc"
}

func (s *Server) writeFiles(usr, address string) {
	host, port, err := net.SplitHostPort(address)
	s.must(err)
	config := fmt.Sprintf(`bind_address = %q
port = %s
external_url = %q
login_url = "login.html"
api_prefix = "api"
log_mode = "file"
log_level = "DEBUG"
log_file = %q
cookie_secure = 0
response_allowed_compression = ""
admin_scope = "g_admin"
profile_scope = "g_profile"
hash_algorithm = "SHA512"
database = {type = "sqlite3"; path = %q}
`, host, port, s.front.URL, s.path("log"), s.path("db"))
	for key, dir := range map[string]string{"user": "user", "client": "client", "user_auth_scheme": "scheme", "plugin": "plugin"} {
		config += fmt.Sprintf("%s_module_path = %q\n", key, filepath.Join(usr, "lib/glewlwyd", dir))
	}
	s.must(os.WriteFile(s.path("glewlwyd.conf"), []byte(config), 0o600))
	s.must(os.WriteFile(s.path("secret"), []byte(clientSecret+"\n"), 0o600))

	schema, err := os.ReadFile(filepath.Join(usr, "share/dbconfig-common/data/glewlwyd/install/sqlite3"))
	s.must(err)
	sqlite := exec.Command("sqlite3", "-bail", "-cmd", "PRAGMA synchronous = OFF", s.path("db"))
	sqlite.Stdin = bytes.NewReader(schema)
	if out, err := sqlite.CombinedOutput(); err != nil {
		s.t.Fatalf("sqlite3: %v\n%s", err, out)
	}
}

// Config returns the keys of a site's config that name this provider.
func (s *Server) Config() string {
	return fmt.Sprintf("sso.issuer = %q\nsso.client_id = %q\nsso.client_secret_file = %q\nsso.user_claim = \"preferred_username\"\n",
		s.Issuer, ClientID, s.path("secret"))
}

// Stop breaks every later connection. The port is kept, so that no other test's server can answer there.
func (s *Server) Stop() { s.stopped.Store(true) }

func (s *Server) path(name string) string { return filepath.Join(s.dir, name) }

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
