package conf

import (
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"groupshare/internal/format/tomlfile"
)

// The server stores a config's Text, and falls back on it.
func TestAFileForEachGroupMeansTheSameAsOneFileAndSoDoesItsText(t *testing.T) {
	whole, err := os.ReadFile("example.toml")
	if err != nil {
		t.Fatal(err)
	}
	var parts []tomlfile.Part
	for i, text := range regexp.MustCompile(`(?m)^\[groups\.`).Split(string(whole), -1) {
		if i > 0 {
			text = "[groups." + text
		}
		parts = append(parts, tomlfile.Part{Name: strconv.Itoa(i), Data: []byte(text)})
	}
	split, err := parse(parts)
	if err != nil || len(parts) < 3 {
		t.Fatal(len(parts), err)
	}
	sameValues := cmp.FilterPath(func(p cmp.Path) bool {
		field, isField := p.Last().(cmp.StructField)
		return isField && field.Name()[0] >= 'a'
	}, cmp.Ignore())
	for _, got := range []*Config{split, parseSample(t, string(split.Text()))} {
		if diff := cmp.Diff(parseSample(t, string(whole)), got, sameValues, cmpopts.EquateEmpty()); diff != "" {
			t.Error(diff)
		}
	}
}
