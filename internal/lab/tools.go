package lab

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Admin is the user who may administer the pool and edit anyone's jobs.
const Admin = "root"

// Tools runs programs as if logged in on one host. Users need no account on this machine.
type Tools struct{ host *Host }

func (t Tools) baseEnv() []string {
	p := t.host.pool
	return []string{
		"CONDOR_CONFIG=" + t.host.configFile(),
		"PATH=" + p.release.prefix + "/bin:" + p.release.prefix + "/sbin:" + os.Getenv("PATH"),
	}
}

// Env returns the variables, PATH among them, that point HTCondor's tools at the pool as user.
// In a pool with Tokens the user needs one, from Pool.IssueToken.
func (t Tools) Env(user string) []string {
	p := t.host.pool
	if !p.tokens {
		return append(t.baseEnv(), "_CONDOR_SEC_CLAIMTOBE_USER="+user)
	}
	// Whoever can read the signing key is taken for a daemon.
	return append(t.baseEnv(), "_CONDOR_SEC_TOKEN_DIRECTORY="+p.tokenDir(user), "_CONDOR_SEC_TOKEN_POOL_SIGNING_KEY_FILE=/nonexistent")
}

func (t Tools) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	p := t.host.pool
	cmd := exec.CommandContext(ctx, p.release.program(program), args...)
	cmd.Dir = p.Work
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: p.account}
	return cmd
}

// Command prepares a condor_* tool, or any other program, to run as user in the pool's Work folder.
func (t Tools) Command(ctx context.Context, user, program string, args ...string) *exec.Cmd {
	cmd := t.command(ctx, program, args...)
	cmd.Env = t.Env(user)
	cmd.Err = errors.Join(cmd.Err, t.host.pool.IssueToken(ctx, user))
	return cmd
}

// Run runs a Command and returns its standard output. An error holds all that it printed.
func (t Tools) Run(ctx context.Context, user, program string, args ...string) (string, error) {
	return output(t.Command(ctx, user, program, args...))
}

func output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s: %w: %s", filepath.Base(cmd.Path), err, strings.TrimSpace(stderr.String()+stdout.String()))
	}
	return stdout.String(), nil
}

// Submit submits a description as user, and returns the number of its first cluster.
// Unless it says otherwise, it runs /bin/sleep with small requests and no file transfer,
// so "arguments = 5\nqueue" is a whole description.
func (t Tools) Submit(ctx context.Context, user, description string) (string, error) {
	const defaults = "executable = /bin/sleep\ntransfer_executable = false\nrequest_memory = 128\nrequest_disk = 1024\n"
	file := filepath.Join(t.host.pool.Work, rand.Text()+".sub")
	if err := t.host.pool.WriteFile(file, defaults+description+"\n", 0o644); err != nil {
		return "", err
	}
	out, err := t.Run(ctx, user, "condor_submit", "-terse", file)
	cluster, _, _ := strings.Cut(strings.TrimSpace(out), ".")
	return cluster, err
}

// Query runs condor_q, condor_status or condor_history, with its arguments, and returns a row for
// each ad with the value of each expression. A missing value reads "undefined".
func (t Tools) Query(ctx context.Context, command []string, expressions ...string) ([][]string, error) {
	out, err := t.Run(ctx, Admin, command[0], slices.Concat(command[1:], []string{"-af:t"}, expressions)...)
	if err != nil {
		return nil, err
	}
	var rows [][]string
	for line := range strings.Lines(out) {
		rows = append(rows, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
	}
	return rows, nil
}

// Jobs queries the jobs in the queue that meet a constraint.
func (t Tools) Jobs(ctx context.Context, constraint string, expressions ...string) ([][]string, error) {
	return t.Query(ctx, []string{"condor_q", "-allusers", "-constraint", constraint}, expressions...)
}

// History queries the jobs that have left the queue, the last to leave first.
func (t Tools) History(ctx context.Context, constraint string, expressions ...string) ([][]string, error) {
	file := filepath.Join(t.host.Dir, "spool", "history")
	if !exists(file) {
		return nil, nil
	}
	return t.Query(ctx, []string{"condor_history", "-constraint", constraint}, expressions...)
}

// Slots queries the slots in the collector that meet a constraint.
func (t Tools) Slots(ctx context.Context, constraint string, expressions ...string) ([][]string, error) {
	return t.Query(ctx, []string{"condor_status", "-constraint", constraint}, expressions...)
}
