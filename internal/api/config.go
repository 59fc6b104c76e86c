package api

import "net/http"

// maxConfigBody holds the largest config, quoted.
const maxConfigBody = 12 << 20

// The routes of the config.
var (
	PreviewConfig = Declare[ConfigText, []ConfigChange](http.MethodPost, "/config/preview", Admins, "What a config would change in the pool; nothing is changed").WithMaxBody(maxConfigBody)
	ConfirmOwner  = Declare[OwnerConfirmation, None](http.MethodPost, "/config/confirm-owner", Admins, "Give nodes to the owner that their new label names")
)

// ConfigText is a whole config.
type ConfigText struct {
	Text string `json:"text" doc:"The config file and those of conf.d, as one TOML file"`
}

// ConfigChange is one thing that a reload would change.
type ConfigChange struct {
	Kind   string `json:"kind" doc:"reload, condor-config, setting, group or nodes"`
	Name   string `json:"name" doc:"The role, the key, the group or the nodes"`
	Change string `json:"change"`
}

// OwnerClaim is some nodes whose label now names another owner. They keep theirs until an admin confirms it.
type OwnerClaim struct {
	Nodes string `json:"nodes"`
	Label string `json:"label" doc:"The value of site.owner_attribute that they now have"`
	From  string `json:"from" doc:"Their owner; empty for none"`
	To    string `json:"to" doc:"The group that has the label; empty for none"`
}

// OwnerConfirmation is an admin's word for a claim.
type OwnerConfirmation struct {
	Label string   `json:"label"`
	Nodes []string `json:"nodes" doc:"Names, globs and ranges; they select among the nodes that wait with that label"`
	Why   string   `json:"why"`
}
