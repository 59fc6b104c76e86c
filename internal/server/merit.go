package server

import "groupshare/internal/api"

type meritPart struct{ *Server }

func newMeritPart(s *Server) (*meritPart, error) { return &meritPart{s}, nil }

func (*meritPart) routes(*api.Mux) {}
