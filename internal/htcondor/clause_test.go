package htcondor

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestReadClauseFindsWhoseJobsAreMeant(t *testing.T) {
	slot := ad{"group": `"cms"`, "theirs": "TARGET.AcctGroup =?= MY.Group", "owner": `"nobody"`}
	for text, want := range map[string]Clause{
		`TARGET.Owner == "cms-prod" || WantFlock`: {Comparisons: []Comparison{{Word: "cms-prod", User: true}}, Unknown: []string{"wantflock"}},
		`Theirs && MY.Absent =!= "x"`:             {Comparisons: []Comparison{{Word: "cms"}}},
		`AcctGroup isnt "bes"`:                    {Comparisons: []Comparison{{Word: "bes", Negated: true}}},
		`!member(User,{ "ann@lab" })`:             {Comparisons: []Comparison{{Word: "ann", User: true, Negated: true}}},
		`TARGET.Experiment == "juno"`:             {Comparisons: []Comparison{{Word: "juno"}}, Unknown: []string{"experiment"}},
		`TARGET.Image == "a || b"`:                {Unknown: []string{"image"}},
	} {
		got := ReadClause(inline(text, func(name string) string { return slot[name] }))
		if got.Text = ""; !cmp.Equal(want, got) {
			t.Errorf("%s: %s", text, cmp.Diff(want, got))
		}
	}
}

func TestAClauseIsFoundAsItWasWritten(t *testing.T) {
	file := filepath.Join(t.TempDir(), "10-site")
	if err := os.WriteFile(file, []byte("# START = Owner == \"ann\"\r\nA = 1\r\nSTART = $(START) && \\\r\n  (owner==\"ann\")\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := [2]int{lineWith(file, `Owner == "ann"`), lineWith(file, `Owner == "bob"`)}; got != [2]int{3, 0} {
		t.Errorf("the lines are %v", got)
	}
}

func FuzzReadClause(f *testing.F) {
	f.Add(`TARGET.Owner == "a,b" && MY.X || !Y`, "X + X")
	f.Fuzz(func(t *testing.T, text, own string) {
		expr := inline(text, func(name string) string { return map[string]string{"x": own}[name] })
		for _, c := range ReadClause(expr).Comparisons {
			if !strings.Contains(expr, c.Word) {
				t.Fatalf("%q is not in %q", c.Word, expr)
			}
		}
	})
}
