package members

import (
	"context"
	"errors"
	"fmt"
	"os/user"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"groupshare/conf"
)

func parse(t *testing.T, text string) *conf.Config {
	t.Helper()
	config, err := conf.Parse("site.toml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestResolve(t *testing.T) {
	config := parse(t, `
groups.bes = {members = ["zhao", "li"], unix_groups = ["besrun", "besdev"]}
groups.cms = {members = ["wang"]}
groups.juno = {unix_groups = ["juno"]}
groups.new = {}`)
	const passwd = "qian:x:1:500::/:/bin/sh\nsun:x:2:502::/:/bin/sh\nroot:x:0:0::/:/bin/sh\n"
	all := map[string]string{"passwd": passwd, "group besrun": "besrun:x:500:li,wu\n", "group besdev": "besdev:x:501:\n", "group juno": "juno:x:502:\n"}
	tests := map[string]struct {
		broken, answer string
		want           map[string][]string
		wantErr        string
	}{
		"listed, secondary and primary members are joined": {
			want: map[string][]string{"bes": {"li", "qian", "wu", "zhao"}, "cms": {"wang"}, "juno": {"sun"}, "new": {}},
		},
		"a failed group is left out, not emptied": {
			broken:  "group besdev",
			want:    map[string][]string{"cms": {"wang"}, "juno": {"sun"}, "new": {}},
			wantErr: `members of bes: looking up the Unix group "besdev": down`,
		},
		"a garbled entry fails": {
			broken: "group juno", answer: "juno",
			want:    map[string][]string{"bes": {"li", "qian", "wu", "zhao"}, "cms": {"wang"}, "new": {}},
			wantErr: `members of juno: looking up the Unix group "juno": "juno" is not a group's entry`,
		},
		"no list of users fails every group that needs it": {
			broken:  "passwd",
			want:    map[string][]string{"cms": {"wang"}, "new": {}},
			wantErr: "members of bes: listing the users: down\nmembers of juno: listing the users: down",
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			got, err := resolve(t.Context(), config, func(_ context.Context, database string, key ...string) (string, error) {
				switch query := strings.Join(append([]string{database}, key...), " "); {
				case query != test.broken:
					return all[query], nil
				case test.answer != "":
					return test.answer, nil
				}
				return "", errors.New("down")
			})
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
			if (err != nil || test.wantErr != "") && fmt.Sprint(err) != test.wantErr {
				t.Errorf("got the error %v, want %q", err, test.wantErr)
			}
		})
	}
}

func TestResolveAsksTheSystem(t *testing.T) {
	root, err := user.LookupGroupId("0")
	if err != nil {
		t.Fatal(err)
	}
	config := parse(t, fmt.Sprintf("groups.ops.unix_groups = [%q]\ngroups.bes.unix_groups = ['groupshare-no-such-group']", root.Name))
	got, err := Resolve(t.Context(), config)
	if !slices.Contains(got["ops"], "root") {
		t.Errorf("root is not among %v, the members of its primary group", got["ops"])
	}
	if _, listed := got["bes"]; listed || err == nil || !strings.Contains(err.Error(), "does not know it") {
		t.Errorf("an unknown Unix group gave %v and the error %v", got, err)
	}

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Resolve(ended, config); !errors.Is(err, context.Canceled) {
		t.Errorf("with the context ended, got the error %v", err)
	}
}
