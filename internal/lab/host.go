package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Host is one pretended machine: a condor_master and its daemons.
// Name is its Machine attribute. The schedd of an access point is called Name@lab.
type Host struct {
	Tools
	Name string
	Role Role
	// Dir is its LOCAL_DIR, with config.d, log, spool and execute.
	Dir string

	pool   *Pool
	mu     sync.Mutex
	master *Process // nil when down
}

func (p *Pool) addHost(name string, role Role, roleConfig, siteConfig string) error {
	h := &Host{Name: name, Role: role, Dir: filepath.Join(p.Dir, name), pool: p}
	h.Tools = Tools{h}
	p.Hosts = append(p.Hosts, h)
	for _, sub := range []string{"", "config.d", "log", "spool", "lock", "execute"} {
		if err := p.MakeDir(filepath.Join(h.Dir, sub)); err != nil {
			return err
		}
	}
	if err := p.WriteFile(h.configFile(), h.baseConfig(roleConfig), 0o644); err != nil {
		return err
	}
	return h.Configure("10-site", siteConfig)
}

func (h *Host) configFile() string { return filepath.Join(h.Dir, "condor_config") }

// Configure writes a file of the host's config.d, which HTCondor reads in the order of their names.
// The Spec's config is in 10-site. A running host needs Reconfig afterwards.
func (h *Host) Configure(file, text string) error {
	return h.pool.WriteFile(filepath.Join(h.Dir, "config.d", file), text+"\n", 0o644)
}

// Reconfig tells the host's daemons to read their config again. It does not wait for them.
func (h *Host) Reconfig() error { return h.Signal("condor_master", syscall.SIGHUP) }

// Start starts a host that is down, and returns once the collector has heard from it.
func (h *Host) Start(ctx context.Context) error {
	since := time.Now().Unix()
	master, err := h.startMaster()
	if err != nil {
		return fmt.Errorf("start %s: %w", h.Name, err)
	}
	kind := map[Role]string{Manager: "-negotiator", Access: "-schedd", Execute: "-startd"}[h.Role]
	fresh := fmt.Sprintf("Machine == %s && DaemonStartTime >= %d", strconv.Quote(h.Name), since)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-master.Done:
			cancel()
		case <-ctx.Done():
		}
	}()
	err = Wait(ctx, h.Name+" to start", func() error {
		ads, err := h.Query(ctx, []string{"condor_status", kind, "-constraint", fresh}, "Name")
		if err == nil && len(ads) == 0 {
			return errors.New("it is not in the collector")
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("%w\n%s", err, h.Logs(15))
	}
	return nil
}

func (h *Host) startMaster() (*Process, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.master != nil {
		return nil, errors.New("it is already up")
	}
	output, err := os.Create(filepath.Join(h.Dir, "log", "OutputLog"))
	if err != nil {
		return nil, err
	}
	defer output.Close()
	cmd := h.command(context.Background(), "condor_master", "-f")
	cmd.Env = append(h.baseEnv(), h.marker())
	cmd.Stdout, cmd.Stderr = output, output
	// To HTCondor, SIGQUIT means a fast shutdown.
	h.master, err = StartProcess(cmd, syscall.SIGQUIT)
	if errors.Is(err, os.ErrPermission) {
		err = fmt.Errorf("%w: the account nobody must be able to reach HTCondor and %s", err, h.Dir)
	}
	return h.master, err
}

// marker is in the environment of the host's daemons, and of no tool.
func (h *Host) marker() string { return "GROUPSHARE_LAB_HOST=" + h.Dir }

// Stop shuts the host down fast but in good order: jobs are evicted, and its ads leave the collector.
func (h *Host) Stop(ctx context.Context) error {
	if master := h.running(); master != nil && master.Signal(syscall.SIGQUIT) == nil {
		select {
		case <-master.Done:
		case <-ctx.Done():
		}
	}
	return h.Kill()
}

// Kill ends every process of the host at once, as a power cut would. Its ads stay in the collector.
func (h *Host) Kill() error {
	master := h.running()
	if master == nil {
		return nil
	}
	if err := killFamily(master, h.marker()); err != nil {
		return fmt.Errorf("kill %s: %w", h.Name, err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.master = nil
	return nil
}

func (h *Host) running() *Process {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.master
}

// PIDs lists the host's processes that run a program, such as "condor_shadow".
func (h *Host) PIDs(program string) []int {
	master := h.running()
	if master == nil {
		return nil
	}
	var pids []int
	for _, p := range family(master, h.marker()) {
		// The kernel keeps 15 bytes of a name.
		if p.name == program[:min(len(program), 15)] {
			pids = append(pids, p.pid)
		}
	}
	return pids
}

// Signal signals the host's processes that run a program, and fails if there is none.
// The master restarts a daemon that was killed, in a second or two.
func (h *Host) Signal(program string, signal syscall.Signal) error {
	pids := h.PIDs(program)
	if len(pids) == 0 {
		return fmt.Errorf("%s runs no %s", h.Name, program)
	}
	for _, pid := range pids {
		if err := syscall.Kill(pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
			return err
		}
	}
	return nil
}

// Logs returns the last lines of each of the host's logs.
func (h *Host) Logs(lines int) string {
	var out strings.Builder
	files, _ := filepath.Glob(filepath.Join(h.Dir, "log", "*Log"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil || len(text) == 0 || filepath.Base(file) == "ProcLog" {
			continue
		}
		out.WriteString(tail(file, text, lines))
	}
	return out.String()
}

// Logs returns the last lines of each log of each host.
func (p *Pool) Logs(lines int) string {
	var out strings.Builder
	for _, h := range p.Hosts {
		out.WriteString(h.Logs(lines))
	}
	return out.String()
}

func tail(file string, text []byte, lines int) string {
	all := strings.Split(strings.TrimSpace(string(text)), "\n")
	return fmt.Sprintf("==> %s\n%s\n", file, strings.Join(all[max(0, len(all)-lines):], "\n"))
}
