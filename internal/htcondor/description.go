package htcondor

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"groupshare/internal/pool"
)

// The only texts that are replaced in a job's arguments and paths.
const (
	ClusterMark = "%{ClusterId}"
	ProcMark    = "%{ProcId}"
)

// Description is a submit description in the making. Its methods leave out what is zero.
type Description struct {
	lines []string
	err   error
}

// Lines returns the submit commands, or the first value that none can hold.
func (d *Description) Lines() ([]string, error) { return d.lines, d.err }

// Raw adds a line in HTCondor's own language, with macros.
func (d *Description) Raw(line string) {
	if strings.ContainsAny(line, "\r\n\x00") && d.err == nil {
		d.err = fmt.Errorf("HTCondor cannot pass on a line break, as in %.80q", line)
	}
	d.lines = append(d.lines, line)
}

// Text adds a command whose value reaches the job as it is, but for ClusterMark and ProcMark.
func (d *Description) Text(command, value string) {
	if value == "" {
		return
	}
	value = withMarks(value)
	if strings.ContainsAny(value[len(value)-1:], " \t\\") { // would be trimmed, or join the next line
		value += "$(GsNothing)"
	}
	d.Raw(command + " = " + value)
}

// Default adds a command, whose value is a plain name, unless the description has it already.
func (d *Description) Default(command, name string) {
	if name != "" {
		d.Raw(fmt.Sprintf("%s = $(%[1]s:%s)", command, name))
	}
}

// withMarks leaves ClusterMark and ProcMark as the only macros in s.
func withMarks(s string) string {
	return strings.NewReplacer(ClusterMark, "$(ClusterId)", ProcMark, "$(ProcId)").Replace(shield(s, false))
}

// Number adds a command with a whole number.
func (d *Description) Number(command string, n int) {
	if n != 0 {
		d.Raw(command + " = " + strconv.Itoa(n))
	}
}

// Arguments adds the job's arguments.
func (d *Description) Arguments(args []string) {
	if len(args) == 0 {
		return
	}
	quoted := make([]string, len(args))
	for i, arg := range args {
		if arg == "" || strings.ContainsAny(arg, " \t\v\f'") {
			arg = "'" + strings.ReplaceAll(arg, "'", "''") + "'"
		}
		quoted[i] = strings.ReplaceAll(arg, `"`, `""`)
	}
	d.Text("arguments", `"`+strings.Join(quoted, " ")+`"`)
}

// Ask adds the group, tier, limit and size that the job asks for.
func (d *Description) Ask(job pool.Job) {
	if job.Group != "" {
		d.attribute("GsGroup", Quote(job.Group))
	}
	if job.Tier != "" {
		d.attribute("GsTier", Quote(job.Tier))
	}
	d.Number("MY.GsWalltime", int(job.Limit/time.Second))
	d.Number("request_cpus", job.Size.CPUs)
	d.Number("request_memory", job.Size.MemoryMB)
	d.Number("request_gpus", job.Size.GPUs)
}

// Preemptible says whether the job accepts eviction. Nil leaves that open.
func (d *Description) Preemptible(accepts *bool) {
	if accepts != nil {
		d.attribute("GsPreemptible", strconv.FormatBool(*accepts))
	}
}

// ForgetLimit undoes the tier and the walltime that the description has asked for so far. A walltime of zero
// also keeps the schedd from taking one from MaxRuntime or the like.
func (d *Description) ForgetLimit() {
	d.attribute("GsTier", "undefined")
	d.attribute("GsWalltime", "0")
}

func (d *Description) attribute(name, expr string) { d.Raw("MY." + name + " = " + shield(expr, true)) }

// Require adds conditions on the node to those that the description may already have.
func (d *Description) Require(conditions ...string) {
	if len(conditions) > 0 {
		d.Raw("requirements = ($(requirements:true)) && " + shield("("+strings.Join(conditions, ") && (")+")", true))
	}
}

// OnSystem is the condition that a node runs this system, as in "AlmaLinux9".
func OnSystem(name string) string { return "TARGET.OpSysAndVer == " + Quote(name) }

// OnNode is the condition that a node has this name, with or without its domain.
func OnNode(name string) string { return isNamed("TARGET.Machine", name) }

func isNamed(machine, name string) string {
	return fmt.Sprintf(`%[1]s == %[2]s || split(%[1]s, ".")[0] == %[2]s`, machine, Quote(name))
}

// shield keeps condor_submit from expanding $(X) and $FUNCTION(X) in s. Unless keepLate is set, it also
// keeps the schedd from expanding $$(X) when the job starts.
func shield(s string, keepLate bool) string {
	var b strings.Builder
	for {
		start := strings.IndexByte(s, '$')
		if start < 0 {
			return b.String() + s
		}
		b.WriteString(s[:start])
		rest := strings.TrimLeft(s[start:], "$")
		dollars := len(s) - start - len(rest)
		s = rest
		if !beginsMacro(s) || keepLate && dollars == 2 && s[0] == '(' {
			b.WriteString(strings.Repeat("$", dollars))
			continue
		}
		b.WriteString(strings.Repeat("$$(DOLLARDOLLAR)", dollars/2) + strings.Repeat("$(DOLLAR)", dollars%2))
		if dollars%2 == 1 && strings.HasPrefix(strings.ToUpper(s), "(DOLLAR)") {
			// condor_submit would expand this again, so its first letter comes later, as a default.
			b.WriteString("($$(GsNothing:" + s[1:2] + ")")
			s = s[2:]
		}
	}
}

// beginsMacro reports whether a dollar sign before s might be taken for a macro's.
func beginsMacro(s string) bool {
	word := 0
	for word < len(s) && (isLetter(s[word]) || isDigit(s[word])) {
		word++
	}
	return strings.HasPrefix(s[word:], "(") || strings.HasPrefix(s[word:], ClusterMark) || strings.HasPrefix(s[word:], ProcMark)
}
