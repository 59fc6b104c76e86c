// Package htcondor is the only code that runs the condor_* tools, or reads and quotes ClassAds.
package htcondor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"groupshare/internal/pool"

	"github.com/hashicorp/go-hclog"
)

const (
	defaultTimeout = 2 * time.Minute
	// maxComplaint is how much of a tool's standard error is kept.
	maxComplaint = 8 << 10
)

// Tools runs HTCondor's command-line tools. The zero value finds them on PATH. It is safe for
// concurrent use, and remembers which jobs suit which nodes: keep one for the life of the process.
type Tools struct {
	// Bin is the directory of the tools. Those that live in ../sbin are found too.
	Bin string
	// Env holds NAME=VALUE pairs to add to the environment. A PATH among them is searched for the tools.
	Env []string
	// Timeout bounds each call. The default is two minutes.
	Timeout time.Duration
	// Log and Now default to no log and the system's clock.
	Log hclog.Logger
	Now func() time.Time

	matcher   matcher
	lastNodes atomic.Pointer[[]pool.Node]

	starts        atomic.Uint64
	lastAdmission atomic.Pointer[admissionMemory]
}

// Error is a tool's failure.
type Error struct {
	Tool string
	// Stderr is the beginning of what the tool wrote there.
	Stderr string
	Err    error
}

func (e *Error) Error() string {
	said, _, _ := strings.Cut(e.Stderr, "Extra Info:")
	said = strings.Join(strings.Fields(said), " ")
	switch {
	case said == "":
		return fmt.Sprintf("%s: %v", e.Tool, e.Err)
	case errors.As(e.Err, new(*exec.ExitError)):
		return e.Tool + ": " + said
	}
	return fmt.Sprintf("%s: %v: %s", e.Tool, e.Err, said)
}

func (e *Error) Unwrap() error { return e.Err }

// Run runs a tool and returns its standard output, also when it fails. stdin may be nil.
func (t *Tools) Run(ctx context.Context, stdin io.Reader, tool string, args ...string) ([]byte, error) {
	var out bytes.Buffer
	err := t.run(ctx, call{tool: tool, args: args, stdin: stdin, stdout: &out})
	return out.Bytes(), err
}

// call is one use of a tool.
type call struct {
	tool   string
	args   []string
	stdin  io.Reader
	stdout io.Writer
	// warnings receives the standard error of a call that succeeds.
	warnings io.Writer
}

// run kills the tool, with all that it started, when ctx ends or the timeout passes.
func (t *Tools) run(ctx context.Context, c call) error {
	timeout := cmp.Or(t.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer in %v: %w", timeout, context.DeadlineExceeded))
	defer cancel()

	var stderr complaint
	cmd := exec.CommandContext(ctx, t.path(c.tool), c.args...)
	cmd.Env = slices.Concat(os.Environ(), t.Env)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.stdin, c.stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 5 * time.Second

	began := t.now()
	err := cmd.Run()
	t.log().Trace("ran a tool", "tool", c.tool, "took", t.now().Sub(began))
	if err == nil {
		if c.warnings != nil {
			_, _ = c.warnings.Write(stderr) // the work is done, whatever becomes of these
		}
		return nil
	}
	return &Error{Tool: c.tool, Stderr: string(stderr), Err: cmp.Or(context.Cause(ctx), err)}
}

func (t *Tools) path(tool string) string {
	var dirs []string
	for _, pair := range t.Env {
		if list, isPath := strings.CutPrefix(pair, "PATH="); isPath {
			dirs = filepath.SplitList(list)
		}
	}
	fallback := tool
	if t.Bin != "" {
		dirs, fallback = []string{t.Bin, filepath.Join(t.Bin, "..", "sbin")}, filepath.Join(t.Bin, tool)
	}
	for _, dir := range dirs {
		if path, err := exec.LookPath(filepath.Join(dir, tool)); err == nil {
			return path
		}
	}
	return fallback
}

func (t *Tools) now() time.Time {
	if t.Now == nil {
		return time.Now()
	}
	return t.Now()
}

func (t *Tools) log() hclog.Logger {
	if t.Log == nil {
		return hclog.NewNullLogger()
	}
	return t.Log
}

// complaint keeps the first maxComplaint bytes written to it.
type complaint []byte

func (c *complaint) Write(p []byte) (int, error) {
	*c = append(*c, p[:min(len(p), maxComplaint-len(*c))]...)
	return len(p), nil
}
