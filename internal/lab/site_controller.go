package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"groupshare/internal/agent"
	"groupshare/internal/api"
	"groupshare/internal/pool"
)

// StartController runs `groupshare serve` with more arguments, and returns after its first cycle.
func (s *Site) StartController(ctx context.Context, args ...string) error {
	if err := s.LaunchController(args...); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return Wait(ctx, "the controller", func() error {
		if s.controller.ended() {
			cancel()
			return errors.New("it ended: see " + s.LogFile)
		}
		_, err := api.GetStatus.Call(ctx, s.API, api.None{})
		return err
	})
}

// LaunchController is StartController without the wait.
func (s *Site) LaunchController(args ...string) error {
	if s.controller != nil && !s.controller.ended() {
		return errors.New("the controller is already up")
	}
	log, err := os.OpenFile(s.LogFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := s.Hosts[0].Command(context.Background(), Admin, s.Program(), append([]string{"serve", "--config", s.ConfigFile}, args...)...)
	cmd.Env = append(cmd.Env, s.ControllerEnv...)
	cmd.Stdout, cmd.Stderr = log, log
	s.controller, err = StartProcess(cmd, syscall.SIGTERM)
	return err
}

// ControllerPID is the process of the running controller.
func (s *Site) ControllerPID() int { return s.controller.Pid }

// SignalController signals the running controller.
func (s *Site) SignalController(signal syscall.Signal) error { return s.controller.Signal(signal) }

// KillController is kill -9. It returns when the process has gone.
func (s *Site) KillController() { s.endController(syscall.SIGKILL) }

// StopController ends the controller in good order.
func (s *Site) StopController() { s.endController(syscall.SIGTERM) }

func (s *Site) endController(signal syscall.Signal) {
	if s.controller != nil {
		_ = s.controller.Signal(signal) // it may have ended already
		<-s.controller.Done
	}
}

// AwaitDirectives returns once the collector shows, for every node that is up, the directive of the present plan.
func (s *Site) AwaitDirectives(ctx context.Context) error {
	return Wait(ctx, "the nodes to follow their directives", func() error {
		for _, h := range s.Hosts {
			if h.Role != Execute || h.running() == nil {
				continue
			}
			node, err := api.GetNode.Call(ctx, s.API, api.NodeName{Node: h.Name})
			if err != nil {
				return err
			}
			if !node.Follows || node.Trouble == pool.Gone {
				return fmt.Errorf("%s does not show %+v", node.Name, node.Directive)
			}
		}
		return nil
	})
}

// AwaitAccessPoints returns once every access point that is up has loaded the controller's present files.
func (s *Site) AwaitAccessPoints(ctx context.Context) error {
	return Wait(ctx, "the access points' files", func() error {
		status, err := api.GetStatus.Call(ctx, s.API, api.None{})
		if err != nil {
			return err
		}
		// The controller takes this for its agent's poll, and doctor would warn of one with no version.
		news, err := api.AwaitFiles.Call(ctx, s.API, api.Poll{Host: s.Hosts[1].Name, Version: status.Version})
		if err != nil {
			return err
		}
		for _, h := range s.Hosts {
			if h.Role != Access || h.running() == nil {
				continue
			}
			if tag, _ := os.ReadFile(filepath.Join(s.AgentDir(h.Name), agent.LoadedFile)); string(tag) != news.Tag || news.Tag == "" {
				return fmt.Errorf("%s has loaded %q, and the controller has %q", h.Name, tag, news.Tag)
			}
		}
		return nil
	})
}
