package lab

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"runtime"
	"strconv"
	"strings"
	"syscall"
)

// Process is a child that does not outlive us.
type Process struct {
	*os.Process
	// Done is closed when the process has ended.
	Done <-chan struct{}
}

// StartProcess starts cmd out of the reach of the terminal's Ctrl-C. If we die, it gets the signal orphaned.
func StartProcess(cmd *exec.Cmd, orphaned syscall.Signal) (*Process, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Pdeathsig = true, orphaned
	started, done := make(chan error), make(chan struct{})
	go func() {
		// The kernel sends the signal when the thread that forked ends, so that thread must stay.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(done)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // the caller finds the outcome in cmd.ProcessState
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return &Process{cmd.Process, done}, nil
}

func (p *Process) ended() bool {
	select {
	case <-p.Done:
		return true
	default:
		return false
	}
}

// unprivileged returns the account that root runs a pool as, and nil for anyone else.
func unprivileged() (*syscall.Credential, error) {
	if os.Getuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	account := &syscall.Credential{}
	_, err = fmt.Sscan(nobody.Uid+" "+nobody.Gid, &account.Uid, &account.Gid)
	return account, err
}

type processEntry struct {
	pid, parent int
	name        string
}

// family lists root and its descendants. Orphans among them are known by a marker in their environment.
func family(root *Process, marker string) []processEntry {
	var members []processEntry
	children := map[int][]processEntry{}
	for _, p := range liveProcesses() {
		environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", p.pid))
		if p.pid == root.Pid && !root.ended() || bytes.Contains(environment, []byte(marker+"\x00")) {
			members = append(members, p)
		} else {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i].pid]...)
	}
	return members
}

func liveProcesses() []processEntry {
	var all []processEntry
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// The line is "PID (NAME) STATE PARENT ...", and NAME may hold anything.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		open, shut := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
		fields := strings.Fields(string(stat[shut+1:]))
		if open < 0 || len(fields) < 2 || fields[0] == "Z" {
			continue
		}
		parent, _ := strconv.Atoi(fields[1])
		all = append(all, processEntry{pid, parent, string(stat[open+1 : shut])})
	}
	return all
}

// killFamily first stops every member, so that none forks a child that we would miss.
func killFamily(root *Process, marker string) error {
	stopped := map[int]bool{}
	for known := -1; known < len(stopped); {
		known = len(stopped)
		for _, p := range family(root, marker) {
			stopped[p.pid] = true
			_ = syscall.Kill(p.pid, syscall.SIGSTOP) // it may have just ended
		}
	}
	for pid := range stopped {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	<-root.Done
	return Wait(context.Background(), "the processes to end", func() error {
		for _, p := range liveProcesses() {
			if stopped[p.pid] {
				return fmt.Errorf("%s (%d) lives", p.name, p.pid)
			}
		}
		return nil
	})
}
