package conf

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestGuaranteesAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]*Guarantee{
		"64 cores": {Cores: 64}, " 64  Cores ": {Cores: 64}, "1core": {Cores: 1}, "64\u00a0CPUs": {Cores: 64},
		"2 gpus": {GPUs: 2}, "1 GPU": {GPUs: 1}, "3": {Count: 3}, "3 nodes": {Count: 3}, "20 %": {Percent: 20},
		"1.5 gpus": nil, "-4 cores": nil, "cores": nil, "64 cores 2 gpus": nil, "1,024 cores": nil, "4 slots": nil, "101%": nil, "99999999999 cores": nil,
	} {
		var got *Guarantee
		if g, err := parseGuarantee(text); err == nil {
			got = &g
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q:\n%s", text, diff)
		}
	}
}

func FuzzGuaranteeReadsWhatItWrites(f *testing.F) {
	for _, text := range []string{"64 cores", "1 gpu", "20%", "0", "0 cores"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g, err := parseGuarantee(text)
		if again, errAgain := parseGuarantee(g.String()); err == nil && (errAgain != nil || !cmp.Equal(g, again)) {
			t.Errorf("%q is written as %q, which reads as %v, %v", text, g, again, errAgain)
		}
	})
}
