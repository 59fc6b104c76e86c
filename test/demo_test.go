package test

import (
	"bytes"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"groupshare/internal/api"
	"groupshare/internal/lab"
)

func TestDemo(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	story, err := os.Create(filepath.Join(dir, "story"))
	check(t, err)
	defer story.Close()
	cmd := exec.Command(demoProgram(t), "-binary", binary, "-dir", dir)
	cmd.Stdout, cmd.Stderr = story, story
	demo, err := lab.StartProcess(cmd, syscall.SIGINT)
	check(t, err)
	stop := func() { _ = demo.Signal(syscall.SIGINT); <-demo.Done }
	defer stop()

	told := func(pattern string) (match []string) {
		t.Helper()
		check(t, lab.Wait(t.Context(), "the story to say "+pattern, func() error {
			text, err := os.ReadFile(story.Name())
			if match = regexp.MustCompile(pattern).FindStringSubmatch(string(text)); match == nil {
				return errors.Join(err, errors.New(string(text)))
			}
			return nil
		}))
		return match
	}
	visit := func(script string) (string, error) {
		out, err := exec.Command("sh", "-ec", `. "$0"; cd "$DEMO_WORK"; `+script, filepath.Join(dir, "env")).CombinedOutput()
		return string(out), err
	}
	told("Ready")
	poolDir, err := visit(`dirname "$DEMO_WORK"`)
	check(t, err)

	if out, err := visit(`condor_status; groupshare status; hep_clus -g bes --walltime; groupshare submit --walltime 1m /bin/true`); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
	if out, err := visit(`unset GROUPSHARE_TOKEN; groupshare status; groupshare nodes; groupshare report --by user`); err != nil {
		t.Errorf("with no token: %v\n%s", err, out)
	}
	stranger, err := api.NewClient(api.ClientSettings{URL: told(`The dashboard: (\S+)`)[1]})
	check(t, err)
	_, err = api.GetStatus.Call(t.Context(), stranger, api.None{})
	check(t, differs(http.StatusUnauthorized, api.StatusOf(err)))
	if out, _ := visit(`condor_submit executable=/bin/true accounting_group=cms -queue 1 </dev/null`); !strings.Contains(out, "The groups of visitor are: bes.") {
		t.Errorf("submitting as cms: %s", out)
	}
	told(`[1-9]\d* of them borrowed`)
	told(`cms\d is shared \(split: `)
	told(`has started by its high priority`)
	told(`is reserved \(recalled`)
	told(`An owner has reclaimed its cores`)
	told(`HEPscore23-hours`)
	id := told(`Proposal (\d+) asks juno`)[1]
	if out, err := visit(`GROUPSHARE_TOKEN=$JUNO_OWNER_TOKEN groupshare approve ` + id); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	told(`is approved; juno lends 67%`)

	stop()
	check(t, differs(0, cmd.ProcessState.ExitCode()))
	environments, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range environments {
		if environment, _ := os.ReadFile(file); bytes.Contains(environment, []byte(strings.TrimSpace(poolDir)+"/")) {
			t.Errorf("a process is left: %s", file)
		}
	}
}
