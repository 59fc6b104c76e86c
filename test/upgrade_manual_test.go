//go:build upgrade

package test

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// lastManual has the commands of the last release's manual, with this pool's names. It leaves the site as it found it.
// ann runs the commands for jobs, with no token.
const lastManual = `
groupshare version
groupshare init >draft.toml
groupshare check-config "$GROUPSHARE_CONFIG"
groupshare condor-config --role execute
groupshare completion bash
groupshare status --format json
groupshare nodes --format json
groupshare terms bes --format json
groupshare ratio cms 80 --format json
groupshare ratio cms 0
groupshare auto cms --min 0 --max 90 --format json
groupshare auto cms --revoke
groupshare caution bes 80 --format json
groupshare caution bes 50
groupshare filler cms on --format json
groupshare filler cms off
groupshare proposals --format json
groupshare reserve cms --from +50d --until +60d --nodes 1 --format json | tee return.json
groupshare reserve --list --format json
groupshare reserve --cancel $(grep -m1 '"id"' return.json | tr -cd 0-9)
groupshare node out 'cms[1-2]' --why 'new disks' --format json
groupshare node drain bes1 --deadline 12h --why 'kernel update' --format json
groupshare node bar bes2 --group cms --why '/cms is missing' --format json
groupshare node cordons --format json
groupshare node in 'cms[1-2]' 'bes[1-2]'
groupshare node history bes1 --format json
groupshare node downtime --by group,cause --from 2020-01-01 --format json
groupshare node limits --format json
groupshare node cordons --state waiting
groupshare node pause --why 'moving Prometheus'
groupshare node resume
groupshare node unknown
groupshare notices --format json
groupshare token create "monitor-$$" --role monitor
groupshare token list --format json
groupshare audit --format json
ann groupshare limits --format json
ann groupshare submit --walltime 90m --memory 1G job.sh "run 12.root"
ann groupshare submit --group bes --count 2 --output logs/ job.sh --seed %{ProcId}
ann groupshare submit --dry-run --cpus 2 --memory 1540 job.sh
ann groupshare submit --tier veryshort held.sub | tee submitted
ann groupshare q --format json $(job)
ann groupshare why $(job)
ann groupshare edit $(job) --memory 2G --format json
ann hep_q -hold
ann groupshare release $(job)
ann groupshare rm $(job)
ann hep_sub job.sh -g bes -wt short
ann hep_clus -g bes --walltime
until groupshare report runs --user ann --format csv | grep -q completed && [ -z "$(condor_q -allusers -af ProcId)" ]; do sleep 1; done
groupshare report --format json
groupshare report --by user --group bes --from 2020-01-01 --until 2100-01-01 --format csv
groupshare report matrix
groupshare report runs --user ann --from -1d --format json
groupshare report gaps
groupshare bill --by user --mem-per-cpu 2000 --format json "$(condor_config_val HISTORY)"
groupshare import --format json "$(condor_config_val JOB_EPOCH_HISTORY)"
groupshare backup "backup-$$.db"
groupshare verify
groupshare allocate examples/asks.csv --capacity 4000 --html committee.html --format json
groupshare awards --format json
groupshare weights --format json
groupshare purchase conf/catalogue.toml --budget 300000 --amps 80 --racks 2 --memory-per-core 2 --html plan.html --format json
groupshare simulate examples/workload.swf --html gains.html --format json
`

// manualPrelude comes before each of those commands.
const manualPrelude = `
ann() { env -u GROUPSHARE_TOKEN -u GROUPSHARE_CONFIG $ANN "$@"; }
job() { sed -n 's/.*cluster \([0-9]*\).*/\1.0/p' submitted; }
`

// script runs shell commands as the admin, and returns their output.
func (s *upgradeSite) script(text string) string {
	s.t.Helper()
	admin := s.AdminCommand(s.t.Context())
	cmd := s.Command(s.t.Context(), "ann", "timeout", "3m", "bash", "-euo", "pipefail", "-c", manualPrelude+text)
	cmd.Env = slices.Concat(admin.Env, []string{"ANN=" + strings.Join(s.UserEnv("ap1", "ann"), " ")})
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		s.t.Errorf("%s: %v\n%s%s", text, err, out, &stderr)
	}
	return string(out)
}

// runManual returns the fields that each command printed as JSON.
func (s *upgradeSite) runManual() map[string][]string {
	// The files are those that came with the release.
	archive := exec.Command("sh", "-ec", `git -C .. archive "$0" examples conf/catalogue.toml | tar -x -C "$1"; chmod -R a+rX "$1/examples" "$1/conf"`,
		os.Getenv("GROUPSHARE_TEST_RELEASE_COMMIT"), s.Work)
	if out, err := archive.CombinedOutput(); err != nil {
		s.t.Fatalf("%v\n%s", err, out)
	}
	check(s.t, s.MakeDir(filepath.Join(s.Work, "logs")))
	check(s.t, s.WriteFile(filepath.Join(s.Work, "job.sh"), toolkitEcho, 0o755))
	check(s.t, s.WriteFile(filepath.Join(s.Work, "held.sub"), "executable = job.sh\nhold = true\nrequirements = Machine == \"none\"\nqueue\n", 0o644))

	printed := map[string][]string{}
	for line := range strings.SplitSeq(strings.TrimSpace(lastManual), "\n") {
		if out := s.script(line); strings.Contains(line, "--format json") {
			var value any
			if err := json.Unmarshal([]byte(out), &value); err != nil {
				s.t.Errorf("%s: %v\n%s", line, err, out)
			}
			fields := map[string]bool{}
			addFields(fields, "", value)
			printed[line] = slices.Sorted(maps.Keys(fields))
		}
	}
	return printed
}

// addFields notes the path of each field in a JSON value.
func addFields(fields map[string]bool, path string, value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			addFields(fields, path+"[]", item)
		}
	case map[string]any:
		for name, item := range value {
			fields[path+"."+name] = true
			addFields(fields, path+"."+name, item)
		}
	}
}

var (
	helpFlag    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)`)
	helpCommand = regexp.MustCompile(`(?m)^  ([a-z][\w-]*) +[A-Z]`)
)

// checkFlagsRemain expects each flag in the help of a command of the release, and of those below it, in today's help too.
func checkFlagsRemain(t *testing.T, release string, command ...string) {
	help := func(program string) string {
		out, err := exec.Command(program, slices.Concat(command, []string{"--help"})...).Output()
		check(t, err)
		return string(out)
	}
	flags := func(help string) (all []string) {
		for _, match := range helpFlag.FindAllStringSubmatch(help, -1) {
			all = append(all, match[1], match[2])
		}
		return all
	}
	before, now := help(release), help(binary)
	if !strings.Contains(now, "  "+strings.Join(append([]string{"groupshare"}, command...), " ")) {
		t.Errorf("the command %q is gone", command)
	}
	for _, flag := range flags(before) {
		if flag != "" && !slices.Contains(flags(now), flag) {
			t.Errorf("%q has lost %s", command, flag)
		}
	}
	_, listed, _ := strings.Cut(before, "Usage:")
	for _, match := range helpCommand.FindAllStringSubmatch(listed, -1) {
		if match[1] != "groupshare" {
			checkFlagsRemain(t, release, slices.Concat(command, match[1:])...)
		}
	}
}
