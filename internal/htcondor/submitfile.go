package htcondor

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"groupshare/internal/format/when"
	"groupshare/internal/pool"
)

// SubmitFile is what can be told of a submit file without running it, which might run commands.
type SubmitFile struct {
	// Queues says that it has a queue statement, or includes what may have one.
	Queues bool
	// Asks holds the values that it gives literally. It is zero where conditions, includes or a second
	// queue statement leave them in doubt, and for jobs that want no slot.
	Asks pool.Job
	// AccountingGroup is its accounting_group, on the same terms.
	AccountingGroup string
	// Nice says that it has a nice_user command that is not false, which an accounting group would undo.
	Nice bool
	// Preemptible is its GsPreemptible, if that is plainly true or false.
	Preemptible *bool
	// Runtime is the duration that it gives in other words than GsWalltime, such as MaxRuntime. Any GsWalltime sets it aside.
	Runtime time.Duration
	// Vague says that the file may choose a group, tier or limit that Asks does not show.
	Vague bool
}

// PeekSubmitFile reads a submit file.
func PeekSubmitFile(text string) SubmitFile {
	values, queues, plain := submitCommands(text)
	f := SubmitFile{Queues: queues}
	literal := func(names ...string) string {
		for _, name := range names {
			if value, set := values[name]; set {
				return strings.Trim(value, `"`)
			}
		}
		return ""
	}
	nice := literal("nice_user", "niceuser")
	f.Nice = nice != "" && !strings.EqualFold(nice, "false")
	switch strings.ToLower(literal("universe")) {
	case "", "vanilla", "container", "docker", "java":
	default:
		plain = false
	}
	if !plain {
		f.Vague = true
		return f
	}
	name := func(names ...string) string {
		value := literal(names...)
		if strings.ContainsAny(value, "$()\" ?") {
			f.Vague = true
			return ""
		}
		return value
	}
	number := func(text string) int {
		n, _ := strconv.ParseUint(text, 10, 31)
		return int(n)
	}
	f.AccountingGroup = name("my.accountinggroup", "my.acctgroup", "accounting_group")
	f.Asks = pool.Job{Group: name("my.gsgroup", "gsgroup"), Tier: name("my.gstier", "gstier")}
	if accepts, err := strconv.ParseBool(literal("my.gspreemptible", "gspreemptible")); err == nil {
		f.Preemptible = &accepts
	}
	span := func(text string) time.Duration {
		d, plain := parseWalltime(text)
		f.Vague = f.Vague || !plain
		return d
	}
	if walltime := literal("my.gswalltime", "gswalltime"); walltime != "" {
		f.Asks.Limit = span(walltime)
	} else {
		for _, names := range [][]string{{"my.batchruntime"}, {"my.maxruntime"}, {"my.allowedjobduration", "allowed_job_duration"}} {
			if runtime := literal(names...); runtime != "" && f.Runtime == 0 {
				f.Runtime = span(runtime)
			}
		}
		f.Vague = f.Vague || f.Runtime == 0 && literal("my.allowedexecuteduration", "allowed_execute_duration") != ""
	}
	f.Asks.Size.CPUs = number(literal("my.requestcpus", "request_cpus", "requestcpus"))
	f.Asks.Size.GPUs = number(literal("my.requestgpus", "request_gpus", "requestgpus"))
	f.Asks.Size.MemoryMB, _ = ParseMegabytes(literal("my.requestmemory", "request_memory", "requestmemory"))
	return f
}

// parseWalltime reads seconds or a span as the schedd does. What is not plain is left to the schedd.
func parseWalltime(text string) (_ time.Duration, plain bool) {
	if seconds, err := strconv.ParseUint(text, 10, 29); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	d, err := when.ParseDuration(text)
	if err != nil || d%time.Second != 0 || d >= 1e9*time.Second {
		return 0, false
	}
	return d, true
}

// submitCommands returns the commands before the first queue statement, by their names in lower case.
// The file is plain if those are all that its jobs get.
func submitCommands(text string) (values map[string]string, queues, plain bool) {
	values, plain = map[string]string{}, true
	text = strings.NewReplacer("\\\r\n", "", "\\\n", "").Replace(text)
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		name, value, assigns := strings.Cut(line, "=")
		name = strings.ToLower(strings.TrimSpace(name))
		word, _, _ := strings.Cut(strings.NewReplacer("\t", " ", ":", " ").Replace(name), " ")
		switch {
		case word == "queue" && (!assigns || name != word):
			// Its variables may be submit commands.
			plain = plain && !queues && !slices.ContainsFunc([]string{"request", "gs", "accounting", "runtime", "duration"},
				func(part string) bool { return strings.Contains(name, part) })
			queues = true
		case word == "include" && strings.Contains(name, ":"):
			queues, plain = true, false
		case queues: // the items of the queue statement, or commands that no job gets
		case !assigns || name != word || strings.HasSuffix(name, "@"):
			plain = false
		default:
			values[strings.Replace(name, "+", "my.", 1)] = strings.TrimSpace(value)
		}
	}
	return values, queues, plain
}
