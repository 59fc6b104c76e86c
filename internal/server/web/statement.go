package web

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"

	"groupshare/accounting/statement"
	"groupshare/internal/api"
	"groupshare/internal/format/when"
)

// showStatement serves the very file that the owners get by mail, so it has its own styles and no script.
func showStatement(v *visit) error {
	facts, err := api.GetStatement.Call(v.ctx, v.conn, api.StatementQuery{Group: v.Param("of"), Month: v.Param("month")})
	if err != nil {
		return err
	}
	var body bytes.Buffer
	if err := statement.Page(&facts).Write(&body); err != nil {
		return err
	}
	v.w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'")
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = body.WriteTo(v.w) // a client that has left cannot be told
	return nil
}

// SeesStatements only chooses whether to show the form.
func (p *accountingPage) SeesStatements() bool { return api.GetStatement.Access.Admits(p.Caller.Role) }

// LastMonth writes the last whole month as a month field does.
func (p *accountingPage) LastMonth() string {
	return when.StartOfMonth(p.now, -1, p.config.Location()).Format(when.MonthLayout)
}

// MonthName names the month of a pledge's row.
func (*accountingPage) MonthName(row api.PledgeRow) string { return statement.MonthName(row) }

func rescore(f *form) string {
	period := f.reportQuery()
	perCore, err := strconv.ParseFloat(cmp.Or(f.Param("per_core"), "0"), 64)
	if err != nil || f.Param("per_core") != "" && !(perCore > 0) {
		f.refuse("the score %.40q is not a number above zero, such as 14.2", f.Param("per_core"))
	}
	done := submit(f, api.Rescore, api.RescoreRequest{
		From: period.From, Until: period.Until, Nodes: strings.Fields(f.Param("nodes")), PerCore: perCore, Replace: f.Param("replace") != "", Why: f.Param("why"),
	})
	outcome, rest := statement.DescribeRescored(done)
	f.warning = rest
	return outcome
}
