package toolkit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"groupshare/internal/htcondor"
)

// peekSize is how much of a submit file is looked at. HTCondor reads all of it.
const peekSize = 1 << 20

// program is what a request names first.
type program struct {
	path string // absolute
	// installed says that it was found on PATH, and so is expected on the nodes too.
	installed bool
	// shell says that it is a script with no #! line, or that one of the jobs' scripts is.
	shell bool
	// file is set for a submit file.
	file *htcondor.SubmitFile
	// several says that the submit file may queue more than one job.
	several bool
}

// openProgram checks the program of each of a request's jobs.
func openProgram(r *Request) (program, error) {
	name := r.Command[0]
	if _, err := os.Lstat(name); err != nil && !strings.Contains(name, "/") {
		if path, err := exec.LookPath(name); err == nil {
			return program{path: path, installed: true}, nil
		}
	}
	path, err := filepath.Abs(name)
	p := program{path: path}
	switch {
	case err != nil:
		return program{}, err
	case strings.Contains(name, htcondor.ClusterMark):
		return program{}, fmt.Errorf("%s cannot be part of a script's name, since the cluster has no number yet", htcondor.ClusterMark)
	case !strings.Contains(name, htcondor.ProcMark):
		err = p.inspect(name, r.Shell)
		return p, err
	}
	for proc := range max(r.Count, 1) {
		each := strings.ReplaceAll(name, htcondor.ProcMark, strconv.Itoa(proc))
		if err := p.inspect(each, r.Shell); err != nil {
			return program{}, err
		} else if p.file != nil {
			return program{}, fmt.Errorf("%s is a submit file, whose name cannot vary by job", each)
		}
	}
	return p, nil
}

// describe says what the jobs run.
func (p program) describe(out *htcondor.Description, args []string) {
	if p.shell {
		out.ShellScript(p.path, args)
		return
	}
	out.Text("executable", p.path)
	if p.installed {
		out.Raw("transfer_executable = false")
	}
	out.Arguments(args)
}

// inspect checks that a file can be run or is a submit file, and notes which.
func (p *program) inspect(path string, allowShell bool) error {
	head, whole, err := readHead(path)
	if err != nil {
		return err
	}
	head, marked := bytes.CutPrefix(head, []byte("\uFEFF"))
	firstLine, _, _ := bytes.Cut(head, []byte("\n"))
	isScript, isBinary := bytes.HasPrefix(head, []byte("#!")), bytes.HasPrefix(head, []byte("\x7fELF"))
	if allowShell && !isScript && !isBinary && isShellScript(path, head) {
		p.shell, isScript = true, true
	}
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")):
		return fmt.Errorf("%s was saved as UTF-16; mend it with: dos2unix %s", path, shellWord(path))
	case !isBinary && bytes.Contains(bytes.TrimSuffix(firstLine, []byte("\r")), []byte("\r")):
		return fmt.Errorf("%s ends its lines with a carriage return alone; mend it with: mac2unix %s", path, shellWord(path))
	case marked:
		return fmt.Errorf("%s begins with a byte order mark, which neither Linux nor HTCondor reads; mend it with: dos2unix %s", path, shellWord(path))
	case bytes.HasPrefix(head, []byte("#!")) && bytes.Contains(firstLine, []byte("condor_submit")), !isScript && !isBinary:
		p.file, err = peek(path, head, whole)
		p.several = !whole || !htcondor.QueuesOne(string(head))
		return err
	case isScript && bytes.HasSuffix(firstLine, []byte("\r")):
		return fmt.Errorf("%s has Windows line endings, so it would not start; mend it with: dos2unix %s", path, shellWord(path))
	case unix.Access(path, unix.X_OK) != nil:
		return fmt.Errorf("%s is not executable; mend it with: chmod +x %s", path, shellWord(path))
	}
	return nil
}

// isShellScript tells a script that has no #! line from a submit file, a DAG, or what is no text.
func isShellScript(path string, head []byte) bool {
	switch ext := strings.ToLower(filepath.Ext(path)); {
	case len(bytes.TrimSpace(head)) == 0 || bytes.Contains(head, []byte{0}) || ext == ".sub" || ext == ".dag":
		return false
	case ext == ".sh":
		return true
	}
	return !htcondor.PeekSubmitFile(string(head)).Queues
}

func peek(path string, head []byte, whole bool) (*htcondor.SubmitFile, error) {
	file := htcondor.PeekSubmitFile(string(head))
	switch {
	case !whole && !bytes.Contains(head, []byte{0}):
		return &htcondor.SubmitFile{Vague: true}, nil
	case !file.Queues && strings.EqualFold(filepath.Ext(path), ".dag"):
		return nil, fmt.Errorf("%s is a DAG, whose nodes get their group and tier like any job; submit it with: condor_submit_dag %s", path, shellWord(path))
	case !file.Queues:
		return nil, fmt.Errorf("%s is neither a script nor a submit file: begin a script with a line such as #!/bin/bash, or end a submit file with queue", path)
	}
	return &file, nil
}

func readHead(path string) (head []byte, whole bool, err error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		here, _ := os.Getwd()
		if filepath.IsAbs(path) {
			return nil, false, fmt.Errorf("%s does not exist: check its name", path)
		}
		return nil, false, fmt.Errorf("%s does not exist in %s: check its name, or give its whole path", path, here)
	case err != nil:
		return nil, false, err
	case !info.Mode().IsRegular():
		return nil, false, fmt.Errorf("%s is not a regular file: name a script or a submit file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, false, err
	}
	defer f.Close()
	head, err = io.ReadAll(io.LimitReader(f, peekSize))
	return head, info.Size() <= peekSize, err
}

// shellWord quotes a path for a command that the user may paste.
func shellWord(s string) string {
	if strings.Trim(strings.ToLower(s), "abcdefghijklmnopqrstuvwxyz0123456789_./-") == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
