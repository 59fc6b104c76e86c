package web

import (
	"net/http"
	"slices"
	"strings"

	"groupshare/internal/api"
	"groupshare/internal/format/hostlist"
)

func showHosts(v *visit) error {
	if err := v.open("hosts", "Hosts"); err != nil {
		return err
	}
	f := &form{visit: v}
	offset, hosts := f.count("offset"), submit(f, api.ListHosts, api.None{})
	if f.err != nil {
		return f.err
	}
	// Those that need an admin come first.
	var odd, usual []api.Host
	for _, h := range hosts {
		switch {
		case !strings.Contains(h.Host, strings.ToLower(v.Param("q"))):
		case h.State != api.HostJoined || !h.Refused.IsZero():
			odd = append(odd, h)
		default:
			usual = append(usual, h)
		}
	}
	hosts = slices.Concat(odd, usual)
	page := struct {
		*visit
		pager
		Hosts []api.Host
	}{visit: v, pager: v.pager(offset, len(hosts))}
	page.Hosts = hosts[page.First-1 : page.Last]
	return v.render(http.StatusOK, "hosts", page)
}

func orderHosts(f *form) string {
	endpoint, done := api.ForgetHosts, "These hosts can now join again: "
	if f.choice("order", "forget", "revoke") == "revoke" {
		endpoint, done = api.RevokeHosts, "These hosts are revoked: "
	}
	hosts := submit(f, endpoint, api.HostOrder{Hosts: []string{f.required("hosts")}, Why: f.required("why")})
	if len(hosts) == 0 {
		f.refuse("no host has joined as %.80q", f.Param("hosts"))
	}
	names := api.List(hosts, func(h api.Host) string { return h.Host })
	slices.Sort(names)
	return done + hostlist.Abbreviate(slices.Compact(names)) + "."
}
