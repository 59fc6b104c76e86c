package server

import "groupshare/internal/api"

type lendingPart struct{ *Server }

func newLendingPart(s *Server) (*lendingPart, error) { return &lendingPart{s}, nil }

func (*lendingPart) routes(*api.Mux) {}
