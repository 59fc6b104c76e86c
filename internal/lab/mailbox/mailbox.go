// Package mailbox runs a real SMTP server, chasquid, on loopback for tests. It demands TLS and a password.
package mailbox

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"groupshare/internal/lab"
)

// Domain is the only one that the server delivers to.
const Domain = "groupshare.test"

const (
	account  = "lab@" + Domain
	password = "correct horse battery"
)

// Address returns a mail address that the server accepts.
func Address(person string) string { return "lab+" + person + "@" + Domain }

const (
	certificateFile = "certs/" + Domain + "/fullchain.pem"
	keyFile         = "certs/" + Domain + "/privkey.pem"
)

// Server is a mail server that keeps all that it is given.
type Server struct {
	// STARTTLS and ImplicitTLS are its two ports, as HOST:PORT.
	STARTTLS, ImplicitTLS string

	t       testing.TB
	dir     string
	process *lab.Process
}

// Start starts a server that ends with the test.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, dir: t.TempDir()}
	s.STARTTLS, s.ImplicitTLS = s.port(), s.port()
	s.must(s.writeConfig(s.port()))
	if out, err := exec.Command("chasquid-util", "--configdir="+s.dir, "user-add", account, "--password="+password).CombinedOutput(); err != nil {
		t.Fatalf("chasquid-util, which scripts/install-mail-server installs: %v\n%s", err, out)
	}
	t.Cleanup(func() {
		s.Stop()
		if log, err := os.ReadFile(s.path("log")); err == nil && t.Failed() {
			t.Logf("the mail server's log:\n%s", log)
		}
	})
	s.Resume()
	return s
}

// Config returns the [notices] section of a site that uses this server.
func (s *Server) Config() string {
	return fmt.Sprintf("[notices]\nsmtp = %q\nfrom = %q\nuser = %q\npassword_file = %q\nca_file = %q\nretry_after = \"100ms\"\n",
		s.STARTTLS, account, account, s.path("password"), s.path(certificateFile))
}

// Stop ends the server, until Resume.
func (s *Server) Stop() {
	if s.process != nil {
		s.must(s.process.Kill())
		<-s.process.Done
		s.process = nil
	}
}

// Resume starts a stopped server again, on the same ports.
func (s *Server) Resume() {
	s.t.Helper()
	cmd := exec.Command("chasquid", "-config_dir", s.dir, "-logfile", s.path("log"))
	var err error
	s.process, err = lab.StartProcess(cmd, syscall.SIGKILL)
	s.must(err)
	for _, address := range []string{s.STARTTLS, s.ImplicitTLS} {
		s.must(lab.Wait(s.t.Context(), "the mail server to listen", func() error {
			conn, err := net.Dial("tcp", address)
			if err != nil {
				return err
			}
			return conn.Close()
		}))
	}
}

func (s *Server) writeConfig(relayPort string) error {
	// A mail appears under its final name only once it is whole.
	const deliver = `f=$(mktemp "$0/XXXXXXXX") && cat >"$f" && mv "$f" "$f.eml"`
	config := fmt.Sprintf(`hostname: %q
smtp_address: %q
submission_address: %q
submission_over_tls_address: %q
data_dir: %q
mail_log_path: "<stderr>"
mail_delivery_agent_bin: "/bin/sh"
mail_delivery_agent_args: ["-c", %q, %q]
`, Domain, relayPort, s.STARTTLS, s.ImplicitTLS, s.path("data"), deliver, s.path("inbox"))
	certificate, key, err := lab.SelfSigned()
	if err != nil {
		return err
	}
	for _, dir := range []string{"inbox", "data", "domains/" + Domain, filepath.Dir(certificateFile)} {
		if err := os.MkdirAll(s.path(dir), 0o755); err != nil {
			return err
		}
	}
	for name, data := range map[string][]byte{"chasquid.conf": []byte(config), "password": []byte(password + "\n"), certificateFile: certificate, keyFile: key} {
		if err := os.WriteFile(s.path(name), data, 0o644); err != nil {
			return err
		}
	}
	// The site under test may run under another account, which must reach the password and the certificate.
	if err := os.Chmod(filepath.Dir(s.dir), 0o755); err != nil {
		return err
	}
	return os.Chmod(s.dir, 0o755)
}

func (s *Server) port() string {
	port, err := lab.ReservePort()
	s.must(err)
	s.t.Cleanup(port.Release)
	return port.Address
}

func (s *Server) path(name string) string { return filepath.Join(s.dir, name) }

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
