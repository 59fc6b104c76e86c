package table

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type note struct {
	Text string `json:"text"`
	Net  int    `json:"net"`
}

func TestUsersTextStaysText(t *testing.T) {
	rows := []note{{" =cmd()", -3}, {"a\tb\x1b[2J", 0}, {"", 1}}
	for format, want := range map[Format]string{
		Text: "TEXT     NET\n =cmd()  -3\na b [2J  0\n-        1\n",
		CSV:  "text,net\n' =cmd(),-3\na\tb\x1b[2J,0\n,1\n",
	} {
		var got strings.Builder
		err := Write(&got, format, rows, Col("text", func(n note) any { return n.Text }), Col("net", func(n note) any { return n.Net }))
		if diff := cmp.Diff(want, got.String()); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", format, err, diff)
		}
	}
}

func TestNoRowsAreAnEmptyArray(t *testing.T) {
	var got strings.Builder
	if err := Write[note](&got, JSON, nil); err != nil || got.String() != "[]\n" {
		t.Errorf("got %q, %v", &got, err)
	}
}
