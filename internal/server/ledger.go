package server

import "groupshare/internal/api"

type ledgerPart struct{ *Server }

func newLedgerPart(s *Server) (*ledgerPart, error) { return &ledgerPart{s}, nil }

func (*ledgerPart) routes(*api.Mux) {}
