package server

import (
	"slices"

	"groupshare/internal/api"
)

// narrowForUsers lists the answers that tell what single people run and use. A user gets only their own part.
func narrowForUsers(mux *api.Mux) {
	api.Narrow(mux, api.GetNode, func(user string, node api.NodeDetail) api.NodeDetail {
		node.Jobs = slices.DeleteFunc(node.Jobs, func(job api.NodeJob) bool { return job.User != user })
		return node
	})
	api.Narrow(mux, api.ListRuns, func(user string, rows []api.Running) []api.Running {
		return slices.DeleteFunc(rows, func(row api.Running) bool { return row.User != user })
	})
	api.Narrow(mux, api.ListStarts, func(user string, starts []api.Start) []api.Start {
		return slices.DeleteFunc(starts, func(start api.Start) bool { return start.User != user })
	})
	api.Narrow(mux, api.ListEntries, func(user string, page api.EntryPage) api.EntryPage {
		page.Runs = slices.DeleteFunc(page.Runs, func(run api.Entry) bool { return run.User != user })
		return page
	})
	api.Narrow(mux, api.GetReport, func(user string, report api.Report) api.Report {
		if report.By != "user" {
			return report
		}
		report.Rows, report.Total = slices.DeleteFunc(report.Rows, func(row api.ReportRow) bool { return row.User != user }), api.ReportRow{}
		if len(report.Rows) > 0 {
			report.Total = report.Rows[0]
			report.Total.User = ""
		}
		return report
	})
}
