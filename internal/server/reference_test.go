package server

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"groupshare/internal/api"
	"groupshare/internal/lab/reference"
	"groupshare/internal/version"
)

func TestAPIReference(t *testing.T) {
	routes := newFixture(t, coreConfig).mux.Routes()
	description, err := json.MarshalIndent(api.OpenAPI(routes, version.Release), "", " ")
	if err != nil {
		t.Fatal(err)
	}
	reference.Check(t, "../../docs/reference/openapi.json", string(description)+"\n")

	var page strings.Builder
	page.WriteString(reference.Heading("API") + "The routes follow `" + api.Prefix + "`. Send a token as `Authorization: Bearer TOKEN`. A refusal has a 4xx status\n" +
		"and the body `{\"error\": \"...\"}`. [openapi.json](openapi.json) has every parameter and field.\n" +
		"Outside the prefix, `/healthz` answers 200 while cycles succeed and the store takes changes, and needs no token.\n\n" +
		"| Route | What it does | Open to |\n| --- | --- | --- |\n")
	for _, route := range routes {
		if route.MaxBody != api.DefaultMaxBody {
			route = &api.Route{Method: route.Method, Path: route.Path, Access: route.Access,
				Summary: fmt.Sprintf("%s (body up to %d kB)", route.Summary, route.MaxBody>>10)}
		}
		page.WriteString(reference.Row("`"+route.Method+" "+route.Path+"`", route.Summary, route.Access.String()))
	}
	reference.Check(t, "../../docs/reference/api.md", page.String())
}
