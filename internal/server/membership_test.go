package server

import (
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
		{"[groups.juno]\n[groups.bes]\nmembers = [\"li\"]\n", ""},
		{both, ""},
	} {
		f.start(stage.config, false)
		f.step(time.Minute)
		news, _ := f.files.look(everyAccessPoint, "")
		var got string
		for line := range strings.Lines((*news.Value)["groupshare.map"]) {
			if strings.HasPrefix(line, "default ") {
				got += strings.TrimSpace(line)
			}
		}
		if got != stage.want {
			t.Errorf("with\n%sthe map has %q, want %q", stage.config, got, stage.want)
		}
	}
}
