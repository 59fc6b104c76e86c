package prose

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCount(t *testing.T) {
	got := []string{Count(0, "core"), Count(1, "core"), Count(2, "free core"), Count(1, "class"), Count(2, "class")}
	if diff := cmp.Diff([]string{"0 cores", "1 core", "2 free cores", "1 class", "2 classes"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestWrap(t *testing.T) {
	long := strings.Repeat("x", 74)
	for paragraph, want := range map[string]string{
		"":                "",
		"a \n  b":         "a b",
		long + " a":       long + " a",
		long + " ab":      long + "\nab",
		"a " + long + "x": "a\n" + long + "x",
	} {
		if got := Wrap(paragraph); got != want {
			t.Errorf("Wrap(%q) = %q, want %q", paragraph, got, want)
		}
	}
}
