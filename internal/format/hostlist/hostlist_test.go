package hostlist

import (
	"errors"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestExpand(t *testing.T) {
	for pattern, want := range map[string]string{
		"BWS[008-010,130]":  "bws008 bws009 bws010 bws130",
		"n[9-11].ihep.":     "n9.ihep n10.ihep n11.ihep",
		"r[1-2]n[1, 3]":     "r1n1 r1n3 r2n1 r2n3",
		"a, b[1,2]  gpu*\n": "a b1 b2 gpu*",
	} {
		if got, err := Expand(pattern); err != nil || strings.Join(got, " ") != want {
			t.Errorf("Expand(%q) = %v, %v; want %s", pattern, got, err, want)
		}
	}
}

func TestExpandRefuses(t *testing.T) {
	for pattern, want := range map[string]string{
		" ":                      "names no node",
		"n[1-3":                  "not closed",
		"n1-3]":                  `"]" cannot be in a node's name`,
		`n"`:                     `"\"" cannot be`,
		"n[a-c]":                 "neither a number nor a range",
		"n[]":                    "neither a number nor a range",
		"n[1-010]":               "padded differently",
		"n[001-20]":              "padded differently",
		"n[5-1]":                 "runs backwards",
		"n..org":                 "both sides of each dot",
		"n[0-999999999]":         "more than 100000",
		"a[1-999]b[1-999]":       "more than 100000",
		strings.Repeat("n", 254): "at most 253",
	} {
		if _, err := Expand(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Expand(%q) gave the error %v, want %q", pattern, err, want)
		}
	}
}

func TestFind(t *testing.T) {
	m, err := Compile([]string{"bws[1-3]", "gpu*", "*.juno.org", "a.x.org", "b.x.org", "b.y.org", "10.0.0.?", "bws*"})
	if err != nil {
		t.Fatal(err)
	}
	const none = -1
	for node, want := range map[string]int{
		"BWS2.ihep.ac.cn:9618": 0, "slot1_2@bws2": 0, "bws4": 7, "gpu": 1, "n.gpu.org": none, "n.juno.org": 2, "n": none,
		"a": 3, "a.y.org": none, "b": none, "b.y.org.": 5, "10.0.0.7": 6, "10.0.1.7": none, "": none,
	} {
		if got, found := m.Find(node); found != (want != none) || found && got != want {
			t.Errorf("Find(%q) = %d, %t; want %d", node, got, found, want)
		}
	}
}

func TestIndex(t *testing.T) {
	x := NewIndex([]string{"n1.a.org", "n2.a.org", "n2.b.org", "n3", "10.0.0.1"})
	for pattern, test := range map[string]struct {
		want []string
		err  error
	}{
		"N1:9100":        {want: []string{"n1.a.org"}},
		"n1.mgmt":        {want: []string{"n1.a.org"}},
		"n3.a.org":       {want: []string{"n3"}},
		"n2.b.org":       {want: []string{"n2.b.org"}},
		"n1.a.org,n3":    {want: []string{"n1.a.org", "n3"}},
		"n[1,3] *.b.org": {want: []string{"n1.a.org", "n2.b.org", "n3"}},
		"n2":             {err: ErrAmbiguous},
		"n[3-4]":         {err: ErrUnknown},
		"m*":             {err: ErrUnknown},
		"10.0.0.2":       {err: ErrUnknown},
	} {
		if got, err := x.Select(pattern); !errors.Is(err, test.err) || !slices.Equal(got, test.want) {
			t.Errorf("Select(%q) = %v, %v; want %v, %v", pattern, got, err, test.want, test.err)
		}
	}
}

func TestCompress(t *testing.T) {
	got := Compress([]string{"n10", "bws003.x2.org", "login", "n9", "bws001.x2.org", "bws002.x2.org", "n7", "n9", "gpu1"})
	if want := "bws[001-003].x2.org,gpu1,login,n[7,9-10]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestExpandUndoesCompress(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfN(rapid.StringMatching(`[ab][019]{0,3}x?(\.d1)?`), 1, 40).Draw(t, "names")
		got, err := Expand(Compress(names))
		if err != nil {
			t.Fatal(err)
		}
		slices.Sort(got)
		if diff := cmp.Diff(slices.Compact(slices.Sorted(slices.Values(names))), got); diff != "" {
			t.Fatal(diff)
		}
	})
}

// Two globs of up to three characters meet, if at all, in a text of up to six.
func TestOverlapsAgreeWithExhaustiveSearch(t *testing.T) {
	texts := []string{"a", "b"}
	for i := 0; len(texts[i]) < 6; i++ {
		texts = append(texts, texts[i]+"a", texts[i]+"b")
	}
	rapid.Check(t, func(t *rapid.T) {
		globs := rapid.SliceOfN(rapid.StringMatching(`[ab*?]{1,3}`), 2, 2).Draw(t, "globs")
		want := slices.ContainsFunc(texts, func(text string) bool {
			first, _ := path.Match(globs[0], text)
			second, _ := path.Match(globs[1], text)
			if MatchGlob(globs[0], text) != first {
				t.Fatalf("MatchGlob(%q, %q) is not %t", globs[0], text, first)
			}
			return first && second
		})
		m, _ := Compile(globs)
		if got := slices.Collect(m.Overlaps(func(a, b int) bool { return a != b })); (len(got) == 1) != want {
			t.Fatalf("got %v, want an overlap: %t", got, want)
		}
	})
}

func FuzzExpand(f *testing.F) {
	f.Add("bws[001-120,130].ihep, r[1-2]n[1-4] gpu*")
	f.Fuzz(func(t *testing.T, pattern string) {
		names, err := Expand(pattern)
		if err != nil {
			return
		}
		m, err := Compile([]string{pattern})
		if len(names) > maxAlike && len(names) <= MaxNames && err != nil {
			return
		}
		if err != nil || len(names) > MaxNames {
			t.Fatalf("%d names, and Compile gave %v", len(names), err)
		}
		if name := names[len(names)-1]; !IsGlob(name) && !m.Match(name) {
			t.Fatalf("%q does not match its own %q", pattern, name)
		}
	})
}
