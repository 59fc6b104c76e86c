package web_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/go-hclog"

	"groupshare/conf"
	"groupshare/controller/members"
	"groupshare/internal/api"
	"groupshare/internal/cli"
	"groupshare/internal/lab/browser"
	"groupshare/internal/lab/mailbox"
	"groupshare/internal/lab/provider"
	"groupshare/internal/server"
	"groupshare/internal/store"
)

// ssoSite is a site with a real provider, under a path of its host, and with a clock that can be put forward.
type ssoSite struct {
	*site
	provider *provider.Server
	text     string
	ahead    atomic.Int64
}

const ssoGroups = `
sso.admins = ["entitlements=urn:geant:example.org:group:batch#idp"]
sso.viewers = ["groups=staff"]
groups.bes = {nodes = ["bes[001-003]"], sso_owners = ["wlcg.groups=/bes/production"]}
groups.cms = {nodes = ["cms[001-003]"], members = ["li"]}
groups.juno = {nodes = ["juno[001-003]"], owners = ["lab+juno@groupshare.test"]}
`

// mei owns bes by a claim, and juno by her address.
var mei = provider.Person{Name: "mei", Address: mailbox.Address("juno"), Verified: true, WLCGGroups: []string{"/bes", "/bes/production"}}

func startSSOSite(t *testing.T, settings string) *ssoSite {
	front := httptest.NewUnstartedServer(nil)
	s := &ssoSite{site: &site{t: t, url: "http://" + front.Listener.Addr().String() + "/gs"}}
	s.provider = provider.Start(t, s.url+"/callback")
	s.text = fmt.Sprintf("server.public_url = %q\n", s.url) + s.provider.Config() + ssoGroups + settings
	config, err := conf.Parse("site.toml", []byte(s.text))
	check(t, err)
	db, err := store.Open(filepath.Join(t.TempDir(), "groupshare.db"))
	check(t, err)
	s.server, err = server.New(server.Options{
		Config: config, Store: db, Pool: newModelPool(tinyModel()), Members: members.Resolve, Log: hclog.NewNullLogger(),
		Now: func() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) },
	})
	check(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { s.server.Run(ctx) })
	front.Config.Handler = s.server
	front.Start()
	t.Cleanup(func() {
		cancel()
		running.Wait()
		front.CloseClientConnections()
		front.Close()
		check(t, db.Close())
	})
	s.api = s.connect(s.server.LocalToken())
	return s
}

func (s *ssoSite) connect(token string) api.Conn {
	conn, err := api.NewClient(api.ClientSettings{URL: s.url, Token: token})
	check(s.t, err)
	return conn
}

// edit reloads the config with one text replaced.
func (s *ssoSite) edit(old, replacement string) {
	config, err := conf.Parse("site.toml", []byte(strings.Replace(s.text, old, replacement, 1)))
	check(s.t, err)
	s.server.Reload(func() (*conf.Config, error) { return config, nil })
}

// visitor is a new person, who is signed in at the provider and not yet at the site.
func (s *ssoSite) visitor(p provider.Person) *client {
	return &client{t: s.t, base: s.url, http: s.provider.Add(p), header: http.Header{}}
}

// command runs groupshare with some input, and returns all that it prints.
func (s *ssoSite) command(status int, input io.Reader, args ...string) string {
	s.t.Helper()
	var out bytes.Buffer
	if got := cli.Run(append([]string{"groupshare", "--server", s.url}, args...), input, &out, &out); got != status {
		s.t.Fatalf("groupshare %q exited with %d, want %d: %s", args, got, status, &out)
	}
	return out.String()
}

func (s *ssoSite) logIn(c *client) api.Login {
	s.t.Helper()
	login, err := api.LogIn.Call(s.t.Context(), s.connect(""), api.LoginCode{Code: c.form("login", "login").send().find(`id="code"[^>]*>(\w+)`)})
	check(s.t, err)
	return login
}

func wantText(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %q, want it to say %q", got, want)
	}
}

func TestSingleSignOnInABrowser(t *testing.T) {
	s, b, home := startSSOSite(t, ""), browser.Start(t), t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", home)
	t.Setenv("GROUPSHARE_AGENT_DIR", home)
	t.Setenv("GROUPSHARE_TOKEN", "")
	s.provider.Add(mei)

	t.Log("signing in leads back to the page that was asked for")
	b.Open(s.url + "/groups/juno")
	checkLayout(t, b, "signin-sso")
	b.Emulate(1280, 800, "light")
	b.Click("#use-provider")
	b.Await(provider.SignInScript(mei.Name) + ` || document.querySelector(".who")`)
	b.AwaitText(".who", "mei")
	b.AwaitText("h1", "juno")

	t.Log("one session decides for both groups, and for no other")
	const ratio = `form[action$="do/ratio"] [name=ratio]`
	for _, group := range []string{"juno", "bes"} {
		b.Open(s.url + "/groups/" + group)
		b.Eval(fmt.Sprintf(`(field => (field.value = 34, field.form.requestSubmit()))(document.querySelector(%q))`, ratio))
		b.Await(`document.querySelector("#ratio:not([aria-busy]) .preview")`)
		b.Type("#ratio [name=confirm]", "\r")
		b.AwaitText("#notice", "The ratio of "+group+" is now 34%")
		if last := ask(s.site, api.ListAudit, api.AuditQuery{Group: group, Search: "ratio"})[0]; last.Who != "mei" {
			t.Errorf("the audit log says %+v", last)
		}
	}
	b.Open(s.url + "/groups/cms")
	b.Await(fmt.Sprintf("!document.querySelector(%q)", ratio))

	t.Log("the command line gets a token of the same person")
	wantText(t, s.command(1, nil, "ratio", "bes", "67"), "groupshare login")
	wantText(t, s.command(1, strings.NewReader("\n"), "login"), s.url+"/login\n")
	b.Open(s.url + "/login")
	b.Click("#get-code")
	b.Await(`document.querySelector("#code")`)
	checkLayout(t, b, "login")
	code := b.Eval(`document.querySelector("#code").textContent`)
	wantText(t, s.command(0, strings.NewReader(" "+code+"\r\n"), "login"), "logged in as mei (owner of bes, juno) until")
	wantText(t, s.command(1, strings.NewReader(code), "login"), "wrong, used or over 5 minutes old")
	files, err := filepath.Glob(filepath.Join(home, "groupshare", "*"))
	check(t, err)
	kept, err := os.ReadFile(files[0])
	check(t, err)
	if info, err := os.Stat(files[0]); err != nil || info.Mode() != 0o600 {
		t.Errorf("the token's file: %v, %v", info, err)
	}
	s.command(0, nil, "ratio", "bes", "67", "--why", "from a terminal")
	wantText(t, s.command(0, nil, "audit", "--search", "terminal", "--format", "csv"), ",mei,")
	wantText(t, s.command(1, nil, "ratio", "cms", "67"), "only an owner of cms")

	t.Log("a monitor on the same account does not act as the person")
	wantText(t, s.command(1, nil, "hook", "nhc", "offline", "bes001"), "this needs a token")

	t.Log("logging out revokes the token")
	s.command(0, nil, "logout")
	wantText(t, s.command(1, nil, "status"), "this needs a token")
	check(t, os.WriteFile(files[0], kept, 0o600))
	wantText(t, s.command(1, nil, "status"), "unknown or revoked: run `groupshare login` again")
}

func TestSingleSignOn(t *testing.T) {
	t.Parallel()
	mail := mailbox.Start(t)
	s := startSSOSite(t, mail.Config())
	owner := s.visitor(mei)

	t.Log("claims give rights")
	for _, c := range []struct {
		person provider.Person
		want   api.Caller
	}{
		{provider.Person{Name: "root", Entitlements: []string{"urn:geant:example.org:group:batch#idp"}}, api.Caller{Name: "root", User: "root", Role: api.Admin}},
		{provider.Person{Name: "eve", Address: mei.Address, Groups: []string{"staff", "/bes/production"}}, api.Caller{Name: "eve", User: "eve", Role: api.Viewer}},
		{provider.Person{Name: "li"}, api.Caller{Name: "li", User: "li", Role: api.User}},
	} {
		visitor := s.visitor(c.person)
		s.await("the members", func() bool { return visitor.get("sso?back=login").status == http.StatusOK })
		if diff := cmp.Diff(c.want, s.logIn(visitor).Caller); diff != "" {
			t.Errorf("%s: %s", c.person.Name, diff)
		}
	}

	t.Log("each refusal says what to look at, and signs nobody in")
	refused := func(c *client, path string, status int, texts ...string) {
		t.Helper()
		c.get(path).expect(status, texts...).expect(status, "Sign in with the token")
		c.get("").lacks("Sign out")
	}
	type claims = map[string]any
	for want, fault := range map[string]provider.Fault{
		`from the issuer "https://other.example.org", but sso.issuer is`: {Claims: claims{"iss": "https://other.example.org"}},
		`for the audience ["wiki"], but sso.client_id is "groupshare"`:   {Claims: claims{"aud": "wiki"}},
		`given to the client "wiki"`:                                     {Claims: claims{"aud": []string{"wiki", provider.ClientID}, "azp": "wiki"}},
		"its signature must be by one of the public keys":                {Claims: claims{"preferred_username": "root"}, Unsigned: true},
		"has the wrong nonce":                                            {Claims: claims{"nonce": "another"}},
		"does not return the nonce":                                      {Claims: claims{"nonce": nil}},
		"ID token expired at 2020-01-01T00:00:00Z":                       {Claims: claims{"exp": 1577836800}},
		"userinfo is of another person":                                  {Claims: claims{"sub": "another"}},
	} {
		s.provider.SetFault(&fault)
		refused(owner, "sso", http.StatusForbidden, want)
	}
	s.provider.SetFault(nil)
	refused(s.visitor(provider.Person{Name: "mallory", Address: mei.Address, Groups: []string{"guests"}}), "sso", http.StatusForbidden,
		"mallory, who is no admin", "has not verified it (email_verified)", "groups=guests", "did not send entitlements, wlcg.groups")
	for _, back := range []string{"https://example.org/", "//example.org", `/\example.org`, "../other-service"} {
		refused(owner, "sso?back="+url.QueryEscape(back), http.StatusBadRequest, "is not a page of this dashboard")
	}
	first := s.answerTo(owner)
	refused(newClient(t, s.url), "callback?"+first.Encode(), http.StatusForbidden, "began no sign-in", "server.public_url")
	refused(owner, "callback?error=access_denied&state="+first.Get("state"), http.StatusForbidden, "refused the sign-in: access_denied")
	second := s.answerTo(owner)
	refused(owner, "callback?"+first.Encode(), http.StatusForbidden, "wrong state")
	second["code"] = first["code"] // PKCE binds a code to the attempt that asked for it
	refused(owner, "callback?"+second.Encode(), http.StatusForbidden, "did not take its code back")
	s.edit(s.provider.Issuer, s.provider.Issuer+"/")
	refused(owner, "sso", http.StatusForbidden, "but the provider there calls itself")
	s.edit("", "")

	t.Log("claims that the ID token leaves out come from the userinfo")
	s.provider.SetFault(&provider.Fault{Claims: claims{"wlcg.groups": nil, "email": nil, "email_verified": nil, "preferred_username": nil}})
	owner.get("sso").expect(http.StatusOK, "Sign out")
	s.provider.SetFault(nil)
	login := s.logIn(owner)
	owns := func(want string) {
		t.Helper()
		caller, err := api.WhoAmI.Call(t.Context(), s.connect(login.Secret), api.None{})
		wantText(t, fmt.Sprint(caller.Groups, err), want)
	}
	owns("[bes juno]")

	t.Log("a right that the config takes away ends at once")
	s.edit("/bes/production", "/bes/other")
	owns("[juno]")
	s.edit(s.provider.Issuer, s.provider.Issuer+"/")
	owns("the rights of mei have ended")
	s.edit("", "")

	t.Log("a right that the provider takes away ends within the lifetime, for the session and for the login")
	s.provider.Change(provider.Person{Name: mei.Name, Address: mei.Address, Verified: true, WLCGGroups: []string{"/bes"}})
	s.ahead.Store(int64(11 * time.Hour))
	owns("[bes juno]")
	owner.get("groups/bes").expect(http.StatusOK, "Sign out")
	s.ahead.Store(int64(12 * time.Hour))
	owns("expired at")
	owner.get("groups/bes").expect(http.StatusOK, "Sign in with your site account")
	s.ahead.Store(0)

	t.Log("a login asks the provider again, so it cannot prolong a right")
	s.ahead.Store(int64(6 * time.Minute))
	login = s.logIn(owner)
	owns("[juno]")

	t.Log("an admin signs a person out everywhere")
	if ended := ask(s.site, api.SignOut, api.PersonName{Name: "mei"}); ended != (api.SignedOut{Sessions: 1, Tokens: 2}) {
		t.Errorf("ended %+v", ended)
	}
	owns("unknown or revoked")
	owner.get("").lacks("Sign out")

	t.Log("with the provider down, all else works")
	owner.get("sso").expect(http.StatusOK, "Sign out")
	login = s.logIn(owner)
	s.provider.Stop()
	s.ahead.Add(int64(2 * time.Minute))
	stranger := newClient(t, s.url)
	refused(stranger, "sso", http.StatusBadGateway, "(sso.issuer) cannot be used", "Tokens and mailed links work")
	owner.get("").expect(http.StatusOK, "Sign out")
	owns("[juno]")
	s.signedIn(t, s.token("ann", api.Viewer, ""))
	stranger.form("signin", "signin").send("address", mei.Address)
	_, link, _ := strings.Cut(mail.Await(mei.Address, "Sign in").Body, s.url+"/")
	stranger.form(strings.Fields(link)[0], "signin").send().expect(http.StatusOK, "Sign out")
	login = s.logIn(stranger)
	owns("[juno]")
}

// answerTo begins a sign-in, and returns the query with which the provider sends the client back.
func (s *ssoSite) answerTo(c *client) url.Values {
	stopping := *c
	stopping.http = &http.Client{Jar: c.http.Jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return s.provider.Answer(c.http, stopping.get("sso").header.Get("Location"))
}

func TestPagesAndMetricsTakeABearerToken(t *testing.T) {
	s := startSite(t, tinyModel(), 0, "")
	bearer := func(token string) *client {
		c := newClient(t, s.url)
		c.header.Set("Authorization", "Bearer "+token)
		return c
	}
	owner, monitor, wrong := bearer(s.token("ann", api.Owner, "bes")), bearer(s.token("nagios", api.Monitor, "")), bearer("gs_guess")
	for _, path := range []string{"", "audit", "groups/bes"} {
		owner.get(path).expect(http.StatusOK, "ann").lacks("Sign out")
		monitor.get(path).expect(http.StatusForbidden, "has the role monitor")
		wrong.get(path).expect(http.StatusUnauthorized, "unknown or revoked")
	}
	owner.get("metrics").expect(http.StatusOK, "groupshare_")
	wrong.get("metrics").expect(http.StatusUnauthorized)
	owner.form("groups/bes", "do/ratio").send("ratio", "34").expect(http.StatusOK, "is now 34%")
	owner.form("login", "login").send().expect(http.StatusConflict, "signed in with a token")

	t.Log("a proxy's own token keeps nobody from signing in")
	wrong.post("signin", "token", s.admin).expect(http.StatusOK, "Sign out")
}
