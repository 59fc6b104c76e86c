package members

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"groupshare/conf"
)

func TestDefaults(t *testing.T) {
	config, err := conf.Parse("test.toml", []byte("[groups.argo]\nretired = true\n[groups.bes]\n[groups.juno]\nformer_names = [\"juno1\"]\n"))
	if err != nil {
		t.Fatal(err)
	}
	type defaults = map[string]string
	inBoth := map[string][]string{"argo": {"li"}, "bes": {"li"}, "juno": {"li"}}
	for name, c := range map[string]struct {
		users      map[string][]string
		last, want defaults
	}{
		"a new user":          {inBoth, nil, defaults{"li": "bes"}},
		"a second group":      {inBoth, defaults{"li": "juno"}, defaults{"li": "juno"}},
		"a renamed group":     {inBoth, defaults{"li": "juno1"}, defaults{"li": "juno"}},
		"a retired group":     {inBoth, defaults{"li": "argo"}, defaults{"li": "bes"}},
		"users who left":      {map[string][]string{"bes": {"li"}}, defaults{"li": "juno", "wu": "bes"}, defaults{"li": "bes"}},
		"added with a domain": {map[string][]string{"bes": {"li@x"}, "juno": {"li"}}, defaults{"li": "juno"}, defaults{"li": "juno", "li@x": "juno"}},
		"added with none":     {map[string][]string{"bes": {"li"}, "juno": {"li@x"}}, defaults{"li@x": "juno"}, defaults{"li": "bes", "li@x": "juno"}},
	} {
		if diff := cmp.Diff(c.want, Defaults(config, c.users, c.last)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
