package web

import "groupshare/internal/api"

func confirmConfig(f *form) string {
	submit(f, api.ConfirmConfig, api.ConfigConfirmation{Tag: f.Param("tag"), Why: f.Param("why")})
	return "The new config is in force."
}

func confirmStore(f *form) string {
	submit(f, api.ConfirmStore, api.Reason{Why: f.Param("why")})
	return "The store is in force."
}

func confirmOwner(f *form) string {
	submit(f, api.ConfirmOwner, api.OwnerConfirmation{Label: f.Param("label"), Nodes: []string{f.Param("nodes")}, Why: f.Param("why")})
	return "The new label is in force."
}
