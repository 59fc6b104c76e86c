package server

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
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

// A client that was generated from a release's file must go on working. Only additions and new wording are allowed.
func TestTheAPIKeepsWhatWasReleased(t *testing.T) {
	f := newFixture(t, coreConfig)
	text, err := os.ReadFile("testdata/openapi-1.0.0.json")
	f.check(err)
	var released any
	f.check(json.Unmarshal(text, &released))
	for _, lost := range lacking("", released, f.send(f.LocalToken(), "GET /openapi.json", "")) {
		t.Error(lost)
	}
}

// lacking lists what an OpenAPI file has lost of an earlier one.
func lacking(path string, released, present any) (lost []string) {
	switch released := released.(type) {
	case map[string]any:
		fields, isObject := present.(map[string]any)
		if !isObject {
			return []string{path + " is gone"}
		}
		for name, value := range released {
			if _, isText := value.(string); !isText || name != "description" && name != "summary" && name != "version" {
				lost = append(lost, lacking(path+" "+name, value, fields[name])...)
			}
		}
	case []any:
		list, _ := present.([]any)
		for _, value := range released {
			if !slices.ContainsFunc(list, func(other any) bool { return lacking(path, value, other) == nil }) {
				lost = append(lost, fmt.Sprintf("%s has lost %v", path, value))
			}
		}
	default:
		if released != present {
			return []string{fmt.Sprintf("%s was %v, and is %v", path, released, present)}
		}
	}
	return lost
}
