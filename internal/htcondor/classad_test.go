package htcondor

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestReferences(t *testing.T) {
	got := slices.Collect(references(`TARGET.OpSys == "a \" b" && ifThenElse(MY.X_1 > 1e9, y, Undefined)`))
	if diff := cmp.Diff([]string{"opsys", "x_1", "y"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestRewriteKeepsEachNameOnItsSide(t *testing.T) {
	job := jobSide(ad{"memory": "1", "place": `"x"`})
	slot := side{otherPrefix: jobPrefix, has: func(name string) bool { return name == "memory" }}
	for _, c := range []struct {
		side       side
		expr, want string
	}{
		{job, `TARGET.Memory >= Memory && Machine == my.Place`, `Memory >= gsjob_Memory && Machine == gsjob_Place`},
		{job, `MY.Absent =?= "TARGET.Place"`, `gsjob_Absent =?= "TARGET.Place"`},
		{job, `place(TARGET.Gpu.place)`, `place(Gpu.place)`},
		{slot, `Memory > TARGET.Memory && Owner != MY.Owner`, `Memory > gsjob_Memory && gsjob_Owner != Owner`},
		{slot, `{[Size = Memory]} && CurrentTime > 0`, `{[Size = Memory]} && CurrentTime > 0`},
	} {
		if got := c.side.rewrite(c.expr); got != c.want {
			t.Errorf("%s becomes %s, want %s", c.expr, got, c.want)
		}
	}
}

func TestConjuncts(t *testing.T) {
	for expr, want := range map[string][]string{
		`((a && b) && (c || d)) && f(x && y)`: {"a", "b", "c || d", "f(x && y)"},
		`a && b || c`:                         {"a && b || c"},
		`a && b ? c : d`:                      {"a && b ? c : d"},
		`(a) == (b) && s == ") && ("`:         {"(a) == (b)", `s == ") && ("`},
		`a =?= b && c`:                        {"a =?= b", "c"},
		``:                                    nil,
	} {
		if diff := cmp.Diff(want, conjuncts(expr)); diff != "" {
			t.Errorf("%s: %s", expr, diff)
		}
	}
}

func TestParseMegabytes(t *testing.T) {
	for text, want := range map[string]int{
		"4000": 4000, "512M": 512, "4GB": 4096, " 1.5 GiB ": 1536, "1t": 1 << 20, "1k": 1,
		"": 0, "0": 0, "-1": 0, "4,000": 0, "1e3": 0, "G": 0, "4 gigs": 0, "9999999T": 0, "1.2.3": 0,
	} {
		if got, err := ParseMegabytes(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gives %d, %v; want %d", text, got, err, want)
		}
	}
}

func TestParseJobID(t *testing.T) {
	for text, want := range map[string]JobID{
		"12.3": {12, 3}, "12": {12, WholeCluster}, "12.": {12, WholeCluster},
		"": {}, "0": {}, "-all": {}, "ann": {}, "1.-1": {}, "1.2.3": {}, "99999999999": {},
	} {
		if got, err := ParseJobID(text); got != want || (err != nil) != (want == JobID{}) {
			t.Errorf("%q gives %v, %v; want %v", text, got, err, want)
		}
	}
}

func FuzzExpressions(f *testing.F) {
	for _, seed := range []string{`(a && "b\"") && MY.c`, "x = 1\n\ny = \"\\", "12.3", "1.5G", "(", "a&&&b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > 1000 {
			return
		}
		quoted := Quote(text)
		if strings.ContainsAny(quoted, "\r\n\x00") {
			t.Errorf("Quote gives %q", quoted)
		}
		if names := slices.Collect(references(quoted)); len(names) > 0 {
			t.Errorf("%s lets %q out of its quotes", quoted, names)
		}
		if quoted[0] == '"' && !strings.ContainsAny(text, "\r\x00") && unquote(quoted) != text {
			t.Errorf("%s reads back as %q", quoted, unquote(quoted))
		}
		for _, part := range conjuncts(text) {
			if !strings.Contains(text, part) {
				t.Errorf("%q is no part of it", part)
			}
		}
		for _, a := range parseAds(text) {
			jobSide(a).rewrite(text)
		}
		if id, err := ParseJobID(text); err == nil {
			if again, _ := ParseJobID(id.String()); again != id {
				t.Errorf("%v reads back as %v", id, again)
			}
		}
		if mb, err := ParseMegabytes(text); err == nil {
			if again, _ := ParseMegabytes(FormatMegabytes(mb)); again != mb {
				t.Errorf("%d MB reads back as %d", mb, again)
			}
		}
	})
}
