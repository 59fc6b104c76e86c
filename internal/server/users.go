package server

import (
	"context"
	"slices"
	"strings"

	"groupshare/internal/api"
	"groupshare/internal/server/auth"
	"groupshare/toolkit/explain"
)

// addUsersRoutes adds what is behind a user's own page. Call it after all other routes.
func (s *Server) addUsersRoutes() {
	api.Handle(s.mux, api.GetOwnJobs, s.ownJobs)
	api.Handle(s.mux, api.MakeLink, s.makeLink)
	narrowForUsers(s.mux)
}

func (s *Server) ownJobs(ctx context.Context, caller api.Caller, _ api.None) (api.OwnJobs, error) {
	if err := caller.CheckIsUser(); err != nil {
		return api.OwnJobs{}, err
	}
	if err := s.cycles.Await(ctx); err != nil {
		return api.OwnJobs{}, err
	}
	c := s.cycles.Last()
	return explain.OwnJobs(c.Snapshot, caller.User, c.Now), nil
}

// makeLink serves only a user who is vouched for at this moment. A session could otherwise renew itself for ever.
func (s *Server) makeLink(_ context.Context, caller api.Caller, _ api.None) (api.SignInLink, error) {
	if caller.Host == "" {
		return api.SignInLink{}, api.Invalidf("%s can sign in on the dashboard itself; a link is for a user of an access point who has no token", caller.Name)
	}
	link, err := s.sessions.LinkForUser(caller.User)
	if public := s.config().Server.PublicURL; public != "" {
		link = strings.TrimRight(public, "/") + "/" + link
	}
	return api.SignInLink{URL: link, Expires: s.now().Add(auth.LinkLifetime).UTC()}, err
}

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
