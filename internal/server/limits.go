package server

import "groupshare/internal/api"

type limitsPart struct{ *Server }

func newLimitsPart(s *Server) (*limitsPart, error) { return &limitsPart{s}, nil }

func (*limitsPart) routes(*api.Mux) {}
