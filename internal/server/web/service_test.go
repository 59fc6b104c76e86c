package web_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/backup"
	"groupshare/internal/lab/browser"
	"groupshare/internal/store"
)

func TestAnAdminConfirmsAConfigAndAStore(t *testing.T) {
	s := startSite(t, tinyModel(), 0, "")
	ask(s, api.GetStatus, api.None{})
	keepOnly := func(group, says string) {
		s.server.Reload(func() (*conf.Config, error) {
			return conf.Parse("cut.toml", []byte("groups."+group+".members = ['someone']"))
		})
		s.await("the warning", func() bool {
			return strings.Contains(strings.Join(ask(s, api.GetStatus, api.None{}).Warnings, ""), says)
		})
	}
	keepOnly("bes", "(cms,juno)")
	owner := s.signedIn(t, s.token("ann", api.Owner, "juno"))
	owner.get("").expect(http.StatusOK, "drops or empties").lacks("Put the new config in force")
	stale := s.signedIn(t, s.admin).form("", "do/confirm-config")
	stale.sentBy(owner).send("why", "x").expect(http.StatusForbidden, "has the role owner")
	keepOnly("cms", "(bes,juno)")
	stale.send("why", "x").expect(http.StatusConflict, "config that waits is not")

	check(t, s.store.Update(func(tx *store.Tx) error {
		check(t, tx.Drop("steering"))
		return store.Table[backup.Doubt]("restore").Put(tx, "doubt", backup.Doubt{Since: time.Now(), Why: "the old store was gone"})
	}))
	b := browser.Start(t)
	b.SignIn(s.url, s.token("admin", api.Admin, ""))
	b.Open(s.url + "/")
	checkLayout(t, b, "confirmations")
	b.Open(s.url + "/")
	for _, form := range [][2]string{{"confirm-config", "The new config is in force"}, {"confirm-store", "The store is in force"}} {
		b.Type(`[action$="`+form[0]+`"] [name=why]`, "it is right")
		b.Click(`[action$="` + form[0] + `"] button`)
		b.AwaitText("#notice .good", form[1])
	}
	if status := ask(s, api.GetStatus, api.None{}); len(status.Groups) != 1 || status.HeldConfig != nil || status.StoreInDoubt {
		t.Errorf("got %+v", status)
	}
}

func TestAnAdminConfirmsANodesNewOwner(t *testing.T) {
	s := startSite(t, tinyModel(), 0, "")
	// In this site, wn1's label is the name of the attribute that is asked for.
	for _, label := range []string{"old", "new"} {
		s.server.Reload(func() (*conf.Config, error) {
			text := strings.Replace(string(s.config.Text()), "site = {", "site = {owner_attribute = '"+label+"', ", 1)
			return conf.Parse("labels.toml", []byte(text+"groups.lhcb.node_labels = ['old']\ngroups.atlas.node_labels = ['new']"))
		})
	}
	s.await("the warning", func() bool {
		return strings.Contains(strings.Join(ask(s, api.GetStatus, api.None{}).Warnings, ""), "from lhcb to atlas")
	})
	s.signedIn(t, s.token("ann", api.Owner, "juno")).get("").expect(http.StatusOK, "from lhcb to atlas").lacks("Give wn1 to atlas")
	s.signedIn(t, s.admin).form("", "do/confirm-owner").send("why", "sold").expect(http.StatusOK, "The new label is in force").lacks("Give wn1 to atlas")
}
