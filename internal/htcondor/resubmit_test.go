package htcondor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAnInterruptDuringTheCopyLeavesOneJob(t *testing.T) {
	dir := t.TempDir()
	for tool, script := range map[string]string{
		"condor_q":      `printf 'JobUniverse = 5\nJobStatus = 5\nGsGroup = "bes"\nGsTier = "short"\n'`,
		"condor_submit": `echo >"$DIR/committed"; read -r _ <"$DIR/resume"; echo 8.0 - 8.0`,
		"condor_rm":     `echo >"$DIR/removed"`,
	} {
		if err := os.WriteFile(filepath.Join(dir, tool), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	committed, resume := filepath.Join(dir, "committed"), filepath.Join(dir, "resume")
	if err := errors.Join(syscall.Mkfifo(committed, 0o600), syscall.Mkfifo(resume, 0o600)); err != nil {
		t.Fatal(err)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		_, _ = os.ReadFile(committed)
		interrupt()
		_ = os.WriteFile(resume, []byte("\n"), 0)
	}()

	tools := &Tools{Bin: dir, Env: []string{"DIR=" + dir}}
	made, err := tools.Resubmit(ctx, Schedd{}, JobID{7, 0}, Amendment{Tier: "short"})
	if _, kept := os.Stat(filepath.Join(dir, "removed")); made.ID != (JobID{8, 0}) || err != nil || kept != nil {
		t.Errorf("got job %v and %v; the original's removal: %v", made, err, kept)
	}
}
