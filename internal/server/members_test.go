package server

import (
	"context"
	"errors"

	"github.com/google/go-cmp/cmp"

	"groupshare/conf"
	"groupshare/controller/members"
	"groupshare/internal/api"

	"strings"
	"testing"
	"time"
)

func TestADefaultGroupOutlastsASecondGroupAndARestart(t *testing.T) {
	const juno = "[groups.juno]\nmembers = [\"li\"]\n"
	const both = juno + "[groups.bes]\nmembers = [\"li\"]\n"
	f := newFixture(t, juno)
	f.step(time.Minute)

	for _, stage := range []struct{ config, want string }{
		{both, `default "li" "juno"`},
		{both, `default "li" "juno"`},
		// The default of a user who has left the group does not come back with the group.
		{"[groups.juno]\nmembers = [\"wu\"]\n[groups.bes]\nmembers = [\"li\"]\n", ""},
		{both, ""},
	} {
		f.start(stage.config, false)
		f.step(time.Minute)
		var got string
		for line := range strings.Lines((*news(f, api.AwaitFiles, "ap1"))["groupshare.map"]) {
			if strings.HasPrefix(line, "default ") {
				got += strings.TrimSpace(line)
			}
		}
		if got != stage.want {
			t.Errorf("with\n%sthe map has %q, want %q", stage.config, got, stage.want)
		}
	}
}

func TestAGroupThatFailsToResolveKeepsItsMembers(t *testing.T) {
	f := newFixture(t, coreConfig)
	f.members.Resolve = func(context.Context, *conf.Config) (map[string][]string, error) {
		return map[string][]string{"cms": {"dora"}}, errors.New("LDAP is down")
	}
	f.readMembers(t.Context())
	f.wantWarning(f.step(0), "LDAP is down")
	got, _ := f.members.Users(f.config())
	if diff := cmp.Diff(map[string][]string{"bes": {"ann"}, "cms": {"dora"}}, got); diff != "" {
		t.Error(diff)
	}

	f.members = &members.Service{Resolve: f.members.Resolve, Now: f.now, Log: f.log}
	f.readMembers(t.Context())
	if _, known := f.members.Users(f.config()); known {
		t.Error("a group that never resolved would be published as empty")
	}
}
