package htcondor

import "strings"

// HTCondor cannot start a script that has no #! line, so bash does, as it would at a prompt. It takes the
// script from the job's scratch directory if HTCondor has copied it there, and otherwise from where it lies.
const (
	shell       = "/bin/bash"
	startScript = `s=$_CONDOR_SCRATCH_DIR/${0##*/}; [ -f "$s" ] || s=$0; exec "$s" "$@"`
)

// ShellScript adds a script that may lack a #! line, by its absolute path, with its arguments.
func (d *Description) ShellScript(path string, args []string) {
	d.Text("executable", shell)
	d.Raw("transfer_executable = false")
	d.Arguments(append([]string{"-c", startScript, path}, args...))
	// As an attribute it adds to the user's files, and is no error where nothing is transferred.
	d.Raw(`MY.TransferInput = ` + strings.TrimSuffix(withMarks(Quote(path+",")), `"`) + `$(transfer_input_files)"`)
}

// showScript gives a job that ShellScript described the command and arguments that its user typed.
func (j *Job) showScript() {
	if j.Command != shell {
		return
	}
	_, rest := cutArgument(j.Arguments)
	if start, rest := cutArgument(rest); start == startScript {
		j.Command, j.Arguments = cutArgument(rest)
	}
}

// cutArgument takes the first off a job's Arguments, in which single quotes protect spaces and are doubled to stand for themselves.
func cutArgument(args string) (first, rest string) {
	var word strings.Builder
	for i, quoted := 0, false; i < len(args); i++ {
		switch c := args[i]; {
		case c == ' ' && !quoted:
			return word.String(), args[i+1:]
		case c != '\'':
			word.WriteByte(c)
		case quoted && strings.HasPrefix(args[i:], "''"):
			word.WriteByte(c)
			i++
		default:
			quoted = !quoted
		}
	}
	return word.String(), ""
}
