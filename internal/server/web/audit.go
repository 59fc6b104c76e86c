package web

import (
	"net/http"
	"strconv"

	"groupshare/internal/api"
)

func showAudit(v *visit) error {
	if err := v.open("audit", "Audit log"); err != nil {
		return err
	}
	f := &form{visit: v}
	page := struct {
		*visit
		Events []api.AuditEvent
		// Older is the query of the next page, if there is one.
		Older string
		// Problem says what is wrong with the search.
		Problem string
	}{visit: v}
	period := f.reportQuery()
	page.Events = submit(f, api.ListAudit, api.AuditQuery{
		Since: period.From, Until: period.Until,
		Search: v.Param("q"), Group: v.Param("group"), Before: uint64(f.count("before")), Limit: pageSize + 1,
	})
	if api.StatusOf(f.err) == http.StatusBadRequest {
		page.Problem = v.Sentence(f.err.Error())
	} else if f.err != nil {
		return f.err
	}
	if len(page.Events) > pageSize {
		page.Events = page.Events[:pageSize]
		page.Older = v.With("before", strconv.FormatUint(page.Events[pageSize-1].ID, 10))
	}
	return v.render(http.StatusOK, "audit", page)
}
