package test

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"groupshare/internal/api"
	"groupshare/internal/lab"
)

// monitors starts real monitoring systems, on loopback, with the config that we ship for them.
type monitors struct {
	site
	secret, tokenFile string
	// faultFile makes the monitors' check fail while it exists.
	faultFile string
}

// checkOutput has what shells, flag parsers and pages like to misread. Nagios strips some of it.
const checkOutput = `-sda's "gone" $(id) <b>`

func (s site) newMonitors(name string) monitors {
	m := monitors{s, s.token(name, api.Monitor, ""), filepath.Join(s.Work, name+".token"), filepath.Join(s.Work, name+".fault")}
	check(s.t, s.WriteFile(m.tokenFile, m.secret+"\n", 0o600))
	return m
}

func (m monitors) fail() { check(m.t, m.WriteFile(m.faultFile, checkOutput+"\n", 0o644)) }
func (m monitors) mend() { check(m.t, os.Remove(m.faultFile)) }

// shipped returns a file of packaging/monitors, with this site's address and paths.
func (m monitors) shipped(name string) string {
	text, err := os.ReadFile(filepath.Join("..", "packaging", "monitors", name))
	check(m.t, err)
	return strings.NewReplacer(
		"https://groupshare.example.org:9680", m.URL, "/usr/bin/groupshare", m.Program(), "/etc/groupshare/monitor.token", m.tokenFile,
	).Replace(string(text))
}

// folder makes a monitor's folder, with files in which DIR stands for it.
func (m monitors) folder(name string, files map[string]string) string {
	dir := filepath.Join(m.Work, name)
	check(m.t, m.MakeDir(dir))
	files["check"] = fmt.Sprintf("#!/bin/sh\ncat %s 2>/dev/null && exit 2\necho fine\n", m.faultFile)
	for file, text := range files {
		check(m.t, m.WriteFile(filepath.Join(dir, file), strings.ReplaceAll(text, "DIR/", dir+"/"), 0o755))
	}
	return dir
}

func (m monitors) command(program string, args ...string) *exec.Cmd {
	path, err := exec.LookPath(program)
	if err != nil {
		m.t.Fatalf("%v: run scripts/install-monitors", err)
	}
	cmd := m.Command(context.Background(), "monitor", path, args...)
	cmd.Env = append(cmd.Env, "GROUPSHARE_URL="+m.URL, "TMPDIR="+m.Work)
	return cmd
}

// serve runs a monitor until the test ends.
func (m monitors) serve(dir, program string, args ...string) {
	log, err := os.Create(filepath.Join(dir, program+".log"))
	check(m.t, err)
	defer log.Close()
	cmd := m.command(program, args...)
	cmd.Stdout, cmd.Stderr = log, log
	process, err := lab.StartProcess(cmd, syscall.SIGTERM)
	check(m.t, err)
	m.t.Cleanup(func() {
		_ = process.Signal(syscall.SIGTERM) // it may have ended already
		<-process.Done
		if text, _ := os.ReadFile(log.Name()); m.t.Failed() {
			m.t.Logf("%s:\n%s", program, text)
		}
	})
}

func (m monitors) address() string {
	port, err := lab.ReservePort()
	check(m.t, err)
	m.t.Cleanup(port.Release)
	return port.Address
}

func (m monitors) startPrometheus(node string) {
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if _, err := os.Stat(m.faultFile); err == nil {
			fmt.Fprintln(w, "disk_failed 1")
		}
	}))
	m.t.Cleanup(exporter.Close)
	alertmanager := m.address()
	dir := m.folder("prometheus", map[string]string{
		"alertmanager.yml": strings.Replace(m.shipped("alertmanager.yml"), "group_interval: 10s", "group_interval: 1s", 1),
		"prometheus.yml": fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [rules.yml]
alerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}
scrape_configs: [{job_name: node, static_configs: [{targets: [%q], labels: {instance: "%s.example.org:9100"}}]}]
`, alertmanager, exporter.Listener.Addr(), strings.ToUpper(node)),
		// A scrape that times out on a busy machine must not resolve the alert.
		"rules.yml": fmt.Sprintf(`
groups: [{name: nodes, rules: [{alert: disk, expr: "max_over_time(disk_failed[3s]) or (max_over_time(disk_failed[1m]) and up == 0)",
  labels: {severity: critical}, annotations: {summary: %q}}]}]
`, checkOutput),
	})
	m.serve(dir, "prometheus-alertmanager", "--config.file", dir+"/alertmanager.yml", "--storage.path", dir+"/silences",
		"--web.listen-address", alertmanager, "--web.external-url", "http://"+alertmanager, "--cluster.listen-address=")
	m.serve(dir, "prometheus", "--config.file", dir+"/prometheus.yml", "--storage.tsdb.path", dir+"/series",
		"--web.listen-address", m.address(), "--rules.alert.resend-delay", "5s")
}

func (m monitors) startNagios(node string) {
	dir := m.folder("nagios", map[string]string{
		"groupshare.cfg": m.shipped("nagios.cfg"),
		"nagios.cfg": `
cfg_file=DIR/groupshare.cfg
cfg_file=DIR/objects.cfg
log_file=DIR/nagios.log
lock_file=DIR/lock
status_file=DIR/status
object_cache_file=DIR/cache
query_socket=DIR/socket
temp_file=DIR/temp
temp_path=DIR/
check_result_path=DIR/
use_syslog=0
check_for_updates=0
check_external_commands=0
retain_state_information=0
check_workers=1
interval_length=1
illegal_macro_output_chars=` + "`" + `~$&|'"<>
`,
		"objects.cfg": fmt.Sprintf(`
define command {
  command_name check
  command_line DIR/check
}
define contact {
  contact_name nobody
  host_notification_commands check
  service_notification_commands check
}
define host {
  use groupshare-host
  host_name %s
  max_check_attempts 2
}
define service {
  use groupshare-service
  host_name %[1]s
  service_description disk
  check_command check
  max_check_attempts 2
  check_interval 1
  retry_interval 1
}
`, node),
	})
	m.serve(dir, "nagios4", dir+"/nagios.cfg")
}

// startIcinga fails both the host's own check and a service.
func (m monitors) startIcinga(node string) {
	dir := m.folder("icinga", map[string]string{
		"groupshare.conf": m.shipped("icinga.conf"),
		"icinga2.conf": fmt.Sprintf(`
include "groupshare.conf"
object CheckerComponent "checker" {}
object CheckCommand "check" { command = [ "DIR/check" ] }
template Host "quick" { check_command = "check"; max_check_attempts = 2; check_interval = 1s; retry_interval = 1s }
template Service "quick" { check_command = "check"; max_check_attempts = 2; check_interval = 1s; retry_interval = 1s }
object Host %q { import "groupshare-host"; import "quick" }
object Service "disk" { import "groupshare-service"; import "quick"; host_name = %[1]q }
`, node),
	})
	args := []string{"daemon", "--config", dir + "/icinga2.conf", "-DRLimitStack=0", "-DRLimitFiles=0", "-DRLimitProcesses=0", "-DNodeName=lab"}
	for _, name := range []string{"ConfigDir", "DataDir", "LogDir", "CacheDir", "SpoolDir", "InitRunDir"} {
		args = append(args, "-D"+name+"="+dir)
	}
	for name, flag := range map[string]string{"RunAsUser": "-un", "RunAsGroup": "-gn"} {
		account, err := m.command("id", flag).Output()
		check(m.t, err)
		args = append(args, "-D"+name+"="+strings.TrimSpace(string(account)))
	}
	m.serve(dir, "icinga2", args...)
}

// zabbix runs the media type's script in Zabbix's own engine. Macros that are not given stay as they are.
func (m monitors) zabbix(macros ...string) (string, error) {
	var export struct {
		Script     string `xml:"media_types>media_type>script"`
		Parameters []struct {
			Name  string `xml:"name"`
			Value string `xml:"value"`
		} `xml:"media_types>media_type>parameters>parameter"`
	}
	check(m.t, xml.Unmarshal([]byte(m.shipped("zabbix.xml")), &export))
	expand := strings.NewReplacer(append(macros, "{$GROUPSHARE.URL}", m.URL+"/", "{$GROUPSHARE.TOKEN}", m.secret)...)
	parameters := map[string]string{}
	for _, p := range export.Parameters {
		parameters[p.Name] = expand.Replace(p.Value)
	}
	value, err := json.Marshal(parameters)
	check(m.t, err)
	cmd := m.command("zabbix_js", "--script", "-", "--timeout", "60", "--param", string(value))
	cmd.Stdin = strings.NewReader(export.Script)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// nhc makes one of NHC's calls as its 1.4 series does: by eval, in a function whose arguments are the message.
func (m monitors) nhc(variable, host, message string) (string, error) {
	call := map[string]string{"OFFLINE_NODE": `eval $OFFLINE_NODE "'$HOSTNAME'" "'$*'"`, "ONLINE_NODE": `eval $ONLINE_NODE "'$HOSTNAME'"`}[variable]
	out, err := m.command("bash", "-c", m.shipped("nhc.sysconfig")+"HOSTNAME=$0\n"+call, host, message).CombinedOutput()
	return string(out), err
}
