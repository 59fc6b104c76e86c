package web_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/api"
)

func TestViewingNeedsASignInUnlessTheSiteWaivesIt(t *testing.T) {
	closed, open := startSite(t, tinyModel(), 0, ""), startSite(t, tinyModel(), 0, "server.anonymous_read = true")
	for _, path := range append(pagesOf(tinyModel()), "accounting.csv") {
		newClient(t, closed.url).get(path).expect(http.StatusOK, "Sign in with the token").lacks("juno", "bes")
		want := map[bool]string{true: "/signin", false: "/" + path}[path == "audit"]
		if got := newClient(t, open.url).get(path).expect(http.StatusOK).lacks("Set ratio", "Take out"); got.url.Path != want {
			t.Errorf("/%s led to %s, want %s", path, got.url.Path, want)
		}
	}
	newClient(t, open.url).post("do/ratio", "group", "bes", "ratio", "20").expect(http.StatusUnauthorized, "You are signed out", "Sign in with the token")
}

func TestSessions(t *testing.T) {
	s := startSite(t, tinyModel(), 0, "")
	c := newClient(t, s.url)
	c.post("signin", "token", "gs_guess").expect(http.StatusForbidden, "unknown or revoked")
	c.post("signin?token="+s.admin).expect(http.StatusForbidden, "unknown or revoked")
	c.post("signin", "token", s.token("nagios", api.Monitor, "")).expect(http.StatusForbidden, "a monitor's")

	owner := s.token("ann", api.Owner, "juno")
	for back, want := range map[string]string{
		"": "/groups/juno", c.get("nodes?q=a+b").find(`name="back" value="([^"]+)"`): "/nodes?q=a+b",
		"https://example.org/x": "/", "//example.org/x": "/", `/\example.org`: "/", "../other-service": "/", "%2e%2e/other-service": "/",
	} {
		if got := c.post("signin", "token", owner, "back", back).url.String(); got != s.url+want {
			t.Errorf("going back to %q led to %s, want %s", back, got, want)
		}
	}

	thief := newClient(t, s.url)
	thief.header.Set("Cookie", c.http.Jar.Cookies(c.get("").url)[0].String())
	thief.get("").expect(http.StatusOK, "ann")
	c.post("signout").expect(http.StatusOK, "Sign in with the token")
	thief.get("").expect(http.StatusOK, "Sign in with the token")

	c = s.signedIn(t, owner)
	ask(s, api.RevokeToken, api.TokenName{Name: "ann"})
	c.get("").expect(http.StatusOK, "Sign in with the token")
}

func TestCookieAndHeaders(t *testing.T) {
	for settings, secure := range map[string]string{"": "", "server.public_url = 'https://batch.example.org/gs'": " Secure;"} {
		s := startSite(t, nil, 0, settings)
		c := newClient(t, s.url)
		c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		header := c.post("signin", "token", s.admin).header
		_, attributes, _ := strings.Cut(header.Get("Set-Cookie"), "; ")
		policy, _, _ := strings.Cut(header.Get("Content-Security-Policy"), "; img-src")
		want := []string{"Max-Age=2592000; HttpOnly;" + secure + " SameSite=Lax", "default-src 'none'; script-src 'self'; style-src 'self'", "no-store", "same-origin"}
		if diff := cmp.Diff(want, []string{attributes, policy, header.Get("Cache-Control"), header.Get("Referrer-Policy")}); diff != "" {
			t.Error(diff)
		}
	}
}

func TestRefusedFormsChangeNothing(t *testing.T) {
	s := startSite(t, tinyModel(), 4, "")
	owner, rival := s.signedIn(t, s.token("ann", api.Owner, "juno")), s.signedIn(t, s.token("bob", api.Owner, "cms"))
	viewer := s.signedIn(t, s.token("eve", api.Viewer, ""))
	admin := s.signedIn(t, s.admin)
	ask(s, api.SetStanding, api.StandingRequest{Group: "juno", Min: new(30), Max: new(34)})
	before := ask(s, api.ListAudit, api.AuditQuery{})

	valid := []string{"ratio", "50", "decision", "approve", "min", "40", "max", "60", "filler", "on", "caution", "7", "from", "+1d", "until", "+2d"}
	for _, action := range []string{"decide", "ratio", "auto", "auto-revoke", "filler", "caution", "reserve"} {
		form := owner.form("groups/juno", "do/"+action)
		form.sentBy(rival).send(valid...).expect(http.StatusForbidden, "owner of juno")
		form.sentBy(viewer).send(valid...).expect(http.StatusForbidden, "has the role viewer")
	}
	for _, order := range []string{"out", "in"} {
		admin.form("nodes/juno001", "do/order").sentBy(owner).send("order", order, "why", "x").expect(http.StatusForbidden, "has the role owner")
	}
	admin.form("nodes", "do/pause").sentBy(owner).send("why", "x").expect(http.StatusForbidden, "has the role owner")
	ratio, decide := owner.form("groups/juno", "do/ratio"), owner.form("groups/juno", "do/decide")
	for _, token := range []string{"", ratio.sentBy(rival).values.Get("form_token")} {
		ratio.send("ratio", "50", "form_token", token).expect(http.StatusForbidden, "earlier sign-in")
	}
	owner.get("do/ratio?" + ratio.values.Encode()).expect(http.StatusNotFound)
	ratio.send("ratio", "half").expect(http.StatusBadRequest, `"half" is not a whole number`)
	ratio.send("ratio", "").expect(http.StatusBadRequest)
	decide.send().expect(http.StatusBadRequest, "choose one of approve, reject")
	decide.send("decision", "approve", "until", "soon").expect(http.StatusBadRequest, `"soon" is not a time`)
	ratio.send("why", strings.Repeat("x", 70_000)).expect(http.StatusBadRequest, "too large")
	for name, value := range map[string]string{"Sec-Fetch-Site": "same-site", "Origin": "https://example.org"} {
		owner.header = http.Header{name: {value}}
		ratio.send(valid...).expect(http.StatusForbidden, "another site")
		owner.post("signin", "token", s.admin).expect(http.StatusForbidden, "another site")
		owner.post("signout").expect(http.StatusForbidden, "another site")
	}
	if diff := cmp.Diff(before, ask(s, api.ListAudit, api.AuditQuery{})); diff != "" {
		t.Error(diff)
	}
}

// Every link, form and file of every page must stay under the proxy's prefix, and be there.
func TestBehindAProxy(t *testing.T) {
	links := regexp.MustCompile(`(href|src|action|data-live)="([^"]*)"`)
	for name, strips := range map[string]bool{"that strips the prefix": true, "that keeps it": false} {
		t.Run(name, func(t *testing.T) {
			s := startSite(t, tinyModel(), 4, map[bool]string{false: "server.public_url = 'http://batch.example.org/batch/gs/'"}[strips])
			target, err := url.Parse(s.url)
			check(t, err)
			var proxy http.Handler = httputil.NewSingleHostReverseProxy(target)
			if strips {
				proxy = http.StripPrefix("/batch/gs", proxy)
			}
			front := httptest.NewServer(proxy)
			defer front.Close()

			c := newClient(t, front.URL+"/batch/gs")
			c.post("signin", "token", s.admin).expect(http.StatusOK, "Utilisation")
			if !strips {
				// An old browser sends only Origin, which differs from the Host that a proxy passes on.
				c.header.Set("Origin", "http://batch.example.org")
			}
			c.form("groups/bes", "do/ratio").send("ratio", "34").expect(http.StatusOK, "The ratio of bes is now 34%")
			if top, _ := url.Parse(front.URL + "/batch/"); len(c.http.Jar.Cookies(top)) > 0 {
				t.Error("the cookie is sent to the proxy's other services")
			}
			seen := map[string]bool{}
			for _, path := range pagesOf(tinyModel()) {
				p := c.get(path)
				for _, link := range links.FindAllStringSubmatch(p.html, -1) {
					to, err := p.url.Parse(strings.ReplaceAll(link[2], "&amp;", "&"))
					check(t, err)
					to.Fragment = ""
					inside, found := strings.CutPrefix(to.String(), c.base+"/")
					if !found {
						t.Errorf("/%s leads to %s", path, to)
					} else if !seen[inside] && (link[1] == "href" || link[1] == "src") {
						seen[inside] = true
						c.get(inside).expect(http.StatusOK)
					}
				}
			}
		})
	}
}
