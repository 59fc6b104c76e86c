package web_test

import (
	"net/http"
	"testing"
	"time"

	"groupshare/internal/api"
)

func TestMaintenanceIsShownAndCancelledByWindow(t *testing.T) {
	s := startSite(t, tinyModel(), 0, "")
	c := s.signedIn(t, s.token("ann", api.Admin, ""))
	for days, why := range []string{"power work", "new switch"} {
		ask(s, api.CordonNodes, api.CordonOrder{Nodes: []string{"cms*"}, Action: api.CordonOut, From: time.Now().AddDate(0, 0, 9+days), Why: why})
	}
	planned := func() (list []string) {
		for _, c := range ask(s, api.ListCordons, api.CordonQuery{}) {
			list = append(list, c.Node[:6]+" "+c.Why)
		}
		return list
	}
	s.signedIn(t, s.token("eve", api.Viewer, "")).get("").expect(http.StatusOK, "cms[001-003]: power work", "Planned by local admin").lacks("Cancel")

	c.form("nodes/cms001", "do/lift").send("why", "not this one").expect(http.StatusOK, "That order is lifted")
	equal(t, "windows", []string{"cms001 new switch", "cms002 power work", "cms002 new switch", "cms003 power work", "cms003 new switch"}, planned())
	c.form("", "do/lift").send("why", "it is off").expect(http.StatusOK, "cms[001-003]: new switch").lacks("power work")
	equal(t, "windows", []string{"cms001 new switch", "cms002 new switch", "cms003 new switch"}, planned())
}

func TestAnOrderSaysWhatItDidAndDidNot(t *testing.T) {
	s := startSite(t, tinyModel(), 4, "")
	c := s.signedIn(t, s.token("ann", api.Admin, ""))
	order := func(fields ...string) page { return c.form("nodes", "do/order").send(fields...) }
	job := ask(s, api.GetNode, api.NodeName{Node: "bes002"}).Jobs[0]
	order("nodes", "bes*", "order", "drain", "deadline", "1m", "why", "kernel").expect(http.StatusOK, "bes[001-003]: draining.", "bes002: waits for", "of "+job.User, "is evicted")
	order("nodes", "bes*,cms*,juno001", "order", "out", "why", "flood").expect(http.StatusOK, "bes002: evicts", "more job")
	order("nodes", "bes*", "order", "in", "until", "+1h", "why", "dry").expect(http.StatusBadRequest, "Bring in acts at once")
	order("nodes", "juno003", "order", "in", "why", "dry").expect(http.StatusOK, "Nothing changed. juno003: in.")

	ask(s, api.CordonNodes, api.CordonOrder{Nodes: []string{"bes002"}, Action: api.CordonOut, Why: "bad memory"})
	order("nodes", "bes*", "order", "in", "why", "dry").expect(http.StatusOK, "bes[001,003]: in. bes002: out.", "A cordon remains on bes002: by local admin: bad memory")
	c.get("nodes/bes001").expect(http.StatusOK, "cordon: in ann dry; ends: out by ann (flood)")

	ask(s, api.CordonNodes, api.CordonOrder{Nodes: []string{"juno003"}, Action: api.CordonOut, Until: time.Now().Add(2 * time.Second), Why: "reboot"})
	s.await("the order's end", func() bool { return len(ask(s, api.ListCordons, api.CordonQuery{Nodes: []string{"juno003"}})) == 0 })
	c.get("nodes/juno003").expect(http.StatusOK, "cordon: in groupshare its time is over")
}
