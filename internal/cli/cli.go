// Package cli holds the commands: their flags, the calls that they make, and what they print.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

// app is what every command needs from the process.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	now            func() time.Time
	connection     connectionFlags
	zone           *time.Location // the site's, once it is known
	unattended     bool           // a monitor runs the command, so it must not act as whoever logged in on this account
}

// usageError marks a wrong command line, which exits with 2.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported fails a command that has already said why.
var errReported = errors.New("already reported")

// Run runs a command line, and returns the exit status: 0, 1 on failure, or 2 on wrong usage.
func Run(argv []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends a command that does not watch its context.
	context.AfterFunc(ctx, stop)

	a := &app{stdin: stdin, stdout: stdout, stderr: stderr, now: clock()}
	if status, called := a.runAsHepJob(ctx, argv); called {
		return status
	}

	root := a.rootCommand()
	root.SetArgs(argv[1:])
	started := false
	markStart(root, &started)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return 1
	case !started || errors.As(err, new(usageError)):
		a.notef("groupshare: %v\nSee '%s --help'.", err, cmd.CommandPath())
		return 2
	}
	a.notef("groupshare: %v", err)
	return 1
}

// clock is the system's, shifted by GROUPSHARE_CLOCK_SHIFT, with which the soak run plays a clock that was set wrong.
func clock() func() time.Time {
	if shift, err := time.ParseDuration(os.Getenv("GROUPSHARE_CLOCK_SHIFT")); err == nil {
		return func() time.Time { return time.Now().Add(shift) }
	}
	return time.Now
}

// markStart lets Run tell cobra's complaints about the command line from a command's own failure.
func markStart(cmd *cobra.Command, started *bool) {
	if body := cmd.RunE; body != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return body(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		markStart(sub, started)
	}
}

// printf writes a line of data. As with fmt.Printf, a closed standard output ends the process by SIGPIPE.
func (a *app) printf(format string, args ...any) { _, _ = fmt.Fprintf(a.stdout, format+"\n", args...) }

// notef writes a line that is not data.
func (a *app) notef(format string, args ...any) { _, _ = fmt.Fprintf(a.stderr, format+"\n", args...) }
