package agent

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// upgradeCheck is how often an agent looks whether its program has been replaced.
const upgradeCheck = time.Minute

// WhileNeeded returns a context that ends when the daemon reading out has gone, so that no agent is
// left behind, or when the program's file is replaced, so that HTCondor starts the new one.
func WhileNeeded(ctx context.Context, out *os.File) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		// With no events asked for, poll returns only for a pipe that has lost its reader.
		fds := []unix.PollFd{{Fd: int32(out.Fd())}}
		for {
			if _, err := unix.Poll(fds, -1); !errors.Is(err, unix.EINTR) {
				cancel()
				return
			}
		}
	}()
	go func() {
		if awaitUpgrade(ctx) {
			cancel()
		}
	}()
	return ctx, cancel
}

func awaitUpgrade(ctx context.Context) bool {
	program, err := os.Executable()
	if err != nil {
		return false
	}
	running, err := os.Stat(program)
	if err != nil {
		return false
	}
	for {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(upgradeCheck):
		}
		if now, err := os.Stat(program); err == nil && !os.SameFile(running, now) {
			return true
		}
	}
}
