// Package reference holds the pages of docs/reference against the code that they are generated from.
package reference

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Heading begins a generated page.
func Heading(title string) string {
	return "# " + title + "\n\n<!-- Generated from the code by `make docs`. -->\n\n"
}

// Block fences text.
func Block(language, text string) string {
	return "```" + language + "\n" + strings.TrimRight(text, "\n") + "\n```\n"
}

// Row is a line of a table.
func Row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(strings.Join(strings.Fields(cell), " "), "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

// Check fails the test unless the file holds want. Under `make docs` it writes the file instead.
func Check(t *testing.T, path, want string) {
	t.Helper()
	if os.Getenv("GROUPSHARE_UPDATE_DOCS") != "" {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Errorf("%s is out of date: run `make docs` (-want +got)\n%s", path, diff)
	}
}
