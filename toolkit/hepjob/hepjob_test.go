package hepjob

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/toolkit"
)

func TestTheScriptMayStandAnywhere(t *testing.T) {
	want := toolkit.Request{Command: []string{"job.sh", "-f", "x", "-2.5"}, Shell: true, Group: "cms", MemoryMB: 3000, Priority: -1}
	for _, args := range []string{
		"job.sh|-g|cms|-m|3000|-prio|-1|-argu|-f x|-2.5",
		"-argu|-f x|-2.5|-mem|3000|job.sh|-prio|-1|-g=cms",
		"-argu|-f x -2.5|-prio|-1|-g|bes|-g|cms|-mem|3000|job.sh",
	} {
		l, err := parse(submitFlags(), strings.Split(args, "|"))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := l.request(); err != nil || !cmp.Equal(want, got) {
			t.Errorf("%s gives %+v, %v", args, got, err)
		}
	}
}

func TestNothingIsIgnored(t *testing.T) {
	for typed, want := range map[string]string{
		"hep_sub job.sh -bogus":     "-bogus is not a flag",
		"hep_sub job.sh -argu a -v": "-v is not a flag",
		"hep_sub job.sh -slurm":     "-slurm is not supported here",
		"hep_sub job.sh -u grid":    "-u grid is not supported here",
		"hep_sub job.sh a":          "after -argu",
		"hep_sub -argu a job.sh":    "put it before -argu",
		"hep_sub job.sh -g":         "-g needs a value",
		"hep_sub job.sh -quiet=no":  "-quiet takes no value",
		"hep_sub job.sh -n 0":       "-n must be 1 or more",
		"hep_sub job.sh -np two":    "-np takes a whole number",
		"hep_sub job.sh -mem lots":  "not a size",
		"hep_q -stat Z":             "-stat takes",
		"hep_q -run -hold":          "only one of",
		"hep_q ann":                 "not a job ID",
		"hep_q -name other":         "-name is not supported here",
		"hep_rm":                    "either job IDs or -a",
		"hep_rm -a 12":              "either job IDs or -a",
		"hep_rm -forcex 12":         "-forcex is not a flag",
		"hep_edit 12":               "say what to change",
		"hep_clus -g cms":           "only --walltime",
	} {
		var out strings.Builder
		s := Session{Client: toolkit.New(toolkit.Options{User: "ann", Warnings: io.Discard, Now: time.Now}), Out: &out}
		words := strings.Fields(typed)
		if err := s.Run(t.Context(), words[0], words[1:]); !errors.As(err, new(UsageError)) || !strings.Contains(err.Error(), want) || out.Len() > 0 {
			t.Errorf("%s: %v, and printed %q; want %q", typed, err, &out, want)
		}
	}
}

func TestEveryNameHasHelp(t *testing.T) {
	for _, name := range Names() {
		var out strings.Builder
		if err := (&Session{Out: &out}).Run(t.Context(), name, []string{"-h"}); err != nil || !strings.HasPrefix(out.String(), "usage: "+name) {
			t.Errorf("%s -h: %v, %q", name, err, &out)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("job.sh|-argu|a b|-1|-n=2|-quiet")
	f.Fuzz(func(t *testing.T, text string) {
		l, err := parse(submitFlags(), strings.Split(text, "|"))
		if err != nil {
			return
		}
		if r, err := l.request(); err == nil && (len(r.Command) == 0 || isFlag(r.Command[0]) || r.Count < 0) {
			t.Errorf("the request is %+v", r)
		}
	})
}
