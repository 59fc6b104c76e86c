package web_test

import (
	"crypto/rand"
	"net/http"
	"strings"
	"testing"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/pool"
)

// vouchedFor joins an access point, and returns the connection that it gives a user.
func (s *site) vouchedFor(user string) api.Conn {
	credential := rand.Text()
	ask(s, api.JoinHost, api.Join{Kind: api.AccessKind, Host: "ap-of-" + user, Credential: credential})
	conn, err := api.NewClient(api.ClientSettings{URL: s.url, Token: api.HostToken(credential, user)})
	check(s.t, err)
	return conn
}

// linkFor is the path of the link that `groupshare dashboard` gets.
func (s *site) linkFor(user string) string {
	link, err := api.MakeLink.Call(s.t.Context(), s.vouchedFor(user), api.None{})
	check(s.t, err)
	return strings.TrimPrefix(link.URL, s.config.Server.PublicURL+"/")
}

func TestAUsersOwnPage(t *testing.T) {
	s := startSite(t, tinyModel(), 4, "")
	ask(s, api.AddMember, api.MemberRequest{Group: "juno", User: "wang"})
	// 4 cores for 2 hours, of which 6 core-hours computed.
	start := time.Now().Add(-3 * time.Hour)
	ask(s, api.ImportRuns, api.Import{Runs: []api.Run{{
		Job: pool.GlobalJobID{Schedd: "ap2", Cluster: 1, Queued: uint32(start.Unix())}, User: "wang", Group: "juno", Submit: start, Start: start,
		End: start.Add(2 * time.Hour), Size: pool.Resources{CPUs: 4}, CPUSeconds: new(int64(6 * 3600)), Outcome: "completed", Source: "epoch",
	}}})
	link, c := s.linkFor("wang"), newClient(t, s.url)
	own := c.formOf(c.get(link), "signin").send().expect(http.StatusOK, "Your jobs", "ap1#", "of bes", "The first starts by", "8 CPU-hours", "Efficiency 75%")
	if own.url.Path != "/me" {
		t.Errorf("the link led to %s", own.url.Path)
	}
	newClient(t, s.url).post("signin", "link", strings.TrimPrefix(link, "signin/")).expect(http.StatusForbidden, "has been used")

	for _, path := range append(pagesOf(tinyModel()), "accounting?by=user", "accounting.csv?by=user") {
		status := map[bool]int{false: http.StatusOK, true: http.StatusForbidden}[path == "audit"]
		c.get(path).expect(status).lacks("zhang", "rossi", "novak", "user7", "Set ratio")
	}
	c.form("me", "do/leave").send().expect(http.StatusOK, "You have left juno", "You are in no group")
	c.get("hosts").expect(http.StatusForbidden)
	s.signedIn(t, s.admin).get("me").expect(http.StatusBadRequest, "not known as a user")
}

func TestTheHostsPage(t *testing.T) {
	s := startSite(t, tinyModel(), 0, "")
	for _, host := range []string{"bes001", "bes002", "bes002"} {
		_, _ = api.JoinHost.Call(t.Context(), s.api, api.Join{Kind: api.NodeKind, Host: host, Credential: rand.Text()}) // the last is refused
	}
	admin := s.signedIn(t, s.admin)
	admin.get("hosts").expect(http.StatusOK, "2 agents", "refused")
	admin.form("hosts", "do/hosts").send("hosts", "bes00[1-2]", "why", "stolen", "order", "revoke").expect(http.StatusOK, "These hosts are revoked: bes[001-002]")
	admin.form("hosts", "do/hosts").send("hosts", "bes002", "why", "reinstalled", "order", "forget").expect(http.StatusOK, "1 agent", "revoked").lacks("refused")
	admin.form("hosts", "do/hosts").send("hosts", "typo", "why", "reinstalled", "order", "forget").expect(http.StatusBadRequest, "No host has joined as")
}
