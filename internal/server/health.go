package server

import "groupshare/internal/api"

type healthPart struct{ *Server }

func newHealthPart(s *Server) (*healthPart, error) { return &healthPart{s}, nil }

func (*healthPart) routes(*api.Mux) {}
