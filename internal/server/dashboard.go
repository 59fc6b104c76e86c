package server

import "groupshare/internal/api"

type dashboardPart struct{ *Server }

func newDashboardPart(s *Server) (*dashboardPart, error) { return &dashboardPart{s}, nil }

func (*dashboardPart) routes(*api.Mux) {}
