package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"groupshare/internal/api"
	"groupshare/toolkit/hepjob"
)

// SiteSpec describes a pool with groupshare on it.
type SiteSpec struct {
	Spec
	// Binary is the groupshare program.
	Binary string
	// Site is the config, as TOML. It is laid over settings that make a site quick, and keep it in its folder.
	Site string
	// TLS has the controller serve HTTPS.
	TLS bool
}

// Site is a pool with a controller, and with the generated HTCondor config, which starts the agents.
type Site struct {
	*Pool
	// URL is the controller's, and API a connection to it with AdminToken.
	URL, AdminToken string
	API             api.Conn
	// Bin holds groupshare, also under the hep_* names.
	Bin string
	// ConfigFile, StoreFile and LogFile are the controller's.
	ConfigFile, StoreFile, LogFile string
	// ControllerEnv is added to the environment of the next controller that starts.
	ControllerEnv []string

	settings   map[string]any
	caFile     string
	port       *Port
	controller *Process
}

// StartSite lays a site out and starts it. The caller must Close it.
func StartSite(ctx context.Context, spec SiteSpec) (*Site, error) {
	s, err := NewSite(spec)
	if err != nil {
		return nil, err
	}
	if err := s.Start(ctx); err != nil {
		return nil, errors.Join(err, errors.New(s.Logs(10)), s.Close())
	}
	return s, nil
}

// NewSite lays a site out, with nothing of groupshare installed in HTCondor. The caller must Close it.
func NewSite(spec SiteSpec) (*Site, error) {
	p, err := New(spec.Spec)
	if err != nil {
		return nil, err
	}
	home := filepath.Join(p.Dir, "groupshare")
	s := &Site{
		Pool: p, AdminToken: rand.Text(), Bin: filepath.Join(home, "bin"), ConfigFile: filepath.Join(home, "groupshare.toml"),
		StoreFile: filepath.Join(home, "groupshare.db"), LogFile: filepath.Join(home, "serve.log"),
	}
	if err := s.layOut(spec, home); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Site) layOut(spec SiteSpec, home string) (err error) {
	if s.port, err = ReservePort(); err != nil {
		return err
	}
	s.URL = "http://" + s.port.Address
	if err := s.MakeDir(home); err != nil {
		return err
	}
	if err := s.installProgram(spec.Binary); err != nil {
		return err
	}
	if spec.TLS {
		if err := s.useTLS(home); err != nil {
			return err
		}
	}
	s.API = s.Connect(s.AdminToken)
	client := fmt.Sprintf("url = %q\nca_file = %q\n", s.URL, s.caFile)
	for name, text := range map[string]string{
		"client.toml": client, "agent.toml": client + `token_file = "agent.token"`, "access.toml": client + `token_file = "access.token"`,
		"admin.token": s.AdminToken, "agent.token": rand.Text(), "access.token": rand.Text(),
	} {
		mode := os.FileMode(0o644)
		if filepath.Ext(name) == ".token" {
			mode = 0o600
		}
		if err := s.WriteFile(filepath.Join(home, name), text, mode); err != nil {
			return err
		}
	}
	if err := s.WriteConfig(s.quickSettings(home)); err != nil {
		return err
	}
	return s.WriteConfig(spec.Site)
}

// installProgram puts the program where the pool's account can reach it.
func (s *Site) installProgram(binary string) error {
	if err := s.MakeDir(s.Bin); err != nil {
		return err
	}
	if os.Link(binary, s.Program()) != nil {
		program, err := os.ReadFile(binary)
		if err != nil {
			return err
		}
		if err := s.WriteFile(s.Program(), string(program), 0o755); err != nil {
			return err
		}
	}
	for _, name := range hepjob.Names() {
		if err := os.Symlink("groupshare", filepath.Join(s.Bin, name)); err != nil {
			return err
		}
	}
	return nil
}

// Program is the path of the site's groupshare.
func (s *Site) Program() string { return filepath.Join(s.Bin, "groupshare") }

// Start installs groupshare on every host, starts all, and returns once every node follows its directive.
func (s *Site) Start(ctx context.Context) error {
	if err := s.Install(ctx, Manager, Access, Execute); err != nil {
		return err
	}
	if err := s.Pool.Start(ctx); err != nil {
		return err
	}
	if err := s.StartController(ctx); err != nil {
		return err
	}
	if err := s.AwaitDirectives(ctx); err != nil {
		return err
	}
	return s.AwaitAccessPoints(ctx)
}

// policyFile is our file in each host's config.d, after the site's own.
const policyFile = "90-groupshare"

// Install gives the hosts of some roles the output of condor-config. Running hosts need Reconfig afterwards.
func (s *Site) Install(ctx context.Context, roles ...Role) error {
	for _, role := range roles {
		text, err := s.Groupshare(ctx, "condor-config", "--role", string(role))
		if err != nil {
			return err
		}
		if role == Access {
			text += "\nGROUPSHARE_CLIENT_CONFIG = " + filepath.Join(filepath.Dir(s.ConfigFile), "access.toml")
		}
		if err := s.Configure(role, policyFile, text+"\nGROUPSHARE_AGENT_DIR = $(LOCAL_DIR)/agent"); err != nil {
			return err
		}
	}
	return nil
}

// Uninstall takes that config away again. Running hosts need Reconfig afterwards.
func (s *Site) Uninstall(role Role) error { return s.Configure(role, policyFile, "") }

// AgentDir is where a host's agent keeps its files.
func (s *Site) AgentDir(host string) string { return filepath.Join(s.Host(host).Dir, "agent") }

// Connect returns a connection to the controller with a token, or with none if it is empty.
func (s *Site) Connect(token string) *api.Client {
	client, _ := api.NewClient(api.ClientSettings{URL: s.URL, Token: token, CAFile: s.caFile}) // the URL is ours, and sound
	return client
}

// UserEnv is the environment of a user on an access point, who has no token.
func (s *Site) UserEnv(accessPoint, user string) []string {
	env := s.Host(accessPoint).Env(user)
	for i, pair := range env {
		if path, ok := strings.CutPrefix(pair, "PATH="); ok {
			env[i] = "PATH=" + s.Bin + ":" + path
		}
	}
	return append(env, "GROUPSHARE_USER="+user, "GROUPSHARE_URL="+s.URL, "GROUPSHARE_AGENT_DIR="+s.AgentDir(accessPoint),
		"GROUPSHARE_CLIENT_CONFIG="+filepath.Join(filepath.Dir(s.ConfigFile), "client.toml"))
}

// UserCommand prepares groupshare or a hep_* command to run as a user of the first access point.
func (s *Site) UserCommand(ctx context.Context, user, program string, args ...string) *exec.Cmd {
	cmd := s.Command(ctx, user, filepath.Join(s.Bin, program), args...)
	cmd.Env = s.UserEnv(s.Hosts[1].Name, user)
	return cmd
}

// As runs a UserCommand and returns its standard output. An error holds all that it printed.
func (s *Site) As(ctx context.Context, user, program string, args ...string) (string, error) {
	return output(s.UserCommand(ctx, user, program, args...))
}

// AdminCommand prepares a groupshare command with the admin's token and the site's config.
func (s *Site) AdminCommand(ctx context.Context, args ...string) *exec.Cmd {
	cmd := s.UserCommand(ctx, Admin, "groupshare", args...)
	cmd.Env = append(cmd.Env, "GROUPSHARE_TOKEN="+s.AdminToken, "GROUPSHARE_CONFIG="+s.ConfigFile)
	return cmd
}

// Groupshare runs an AdminCommand and returns its standard output. An error holds all that it printed.
func (s *Site) Groupshare(ctx context.Context, args ...string) (string, error) {
	return output(s.AdminCommand(ctx, args...))
}

// Logs returns the last lines of the logs of the hosts and of the controller.
func (s *Site) Logs(lines int) string {
	text, _ := os.ReadFile(s.LogFile) // there is none before the first start
	return s.Pool.Logs(lines) + tail(s.LogFile, text, lines)
}

// Close ends every process of the site.
func (s *Site) Close() error {
	s.KillController()
	if s.port != nil {
		s.port.Release()
	}
	return s.Pool.Close()
}
