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
	// file is set for a submit file.
	file *htcondor.SubmitFile
}

// openProgram checks the program of each of count jobs.
func openProgram(name string, count int) (program, error) {
	if _, err := os.Lstat(name); err != nil && !strings.Contains(name, "/") {
		if path, err := exec.LookPath(name); err == nil {
			return program{path: path, installed: true}, nil
		}
	}
	path, err := filepath.Abs(name)
	switch {
	case err != nil:
		return program{}, err
	case strings.Contains(name, htcondor.ClusterMark):
		return program{}, fmt.Errorf("%s cannot be part of a script's name, since the cluster has no number yet", htcondor.ClusterMark)
	case !strings.Contains(name, htcondor.ProcMark):
		file, err := inspect(name)
		return program{path: path, file: file}, err
	}
	for proc := range count {
		each := strings.ReplaceAll(name, htcondor.ProcMark, strconv.Itoa(proc))
		if file, err := inspect(each); err != nil {
			return program{}, err
		} else if file != nil {
			return program{}, fmt.Errorf("%s is a submit file, whose name cannot vary by job", each)
		}
	}
	return program{path: path}, nil
}

// inspect checks that a file can be run, unless it is a submit file, which it returns.
func inspect(path string) (*htcondor.SubmitFile, error) {
	head, whole, err := readHead(path)
	if err != nil {
		return nil, err
	}
	head, marked := bytes.CutPrefix(head, []byte("\uFEFF"))
	firstLine, _, _ := bytes.Cut(head, []byte("\n"))
	isScript, isBinary := bytes.HasPrefix(head, []byte("#!")), bytes.HasPrefix(head, []byte("\x7fELF"))
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")):
		return nil, fmt.Errorf("%s was saved as UTF-16; mend it with: dos2unix %s", path, shellWord(path))
	case !isBinary && bytes.Contains(bytes.TrimSuffix(firstLine, []byte("\r")), []byte("\r")):
		return nil, fmt.Errorf("%s ends its lines with a carriage return alone; mend it with: mac2unix %s", path, shellWord(path))
	case marked:
		return nil, fmt.Errorf("%s begins with a byte order mark, which neither Linux nor HTCondor reads; mend it with: dos2unix %s", path, shellWord(path))
	case isScript && bytes.Contains(firstLine, []byte("condor_submit")), !isScript && !isBinary:
		return peek(path, head, whole)
	case isScript && bytes.HasSuffix(firstLine, []byte("\r")):
		return nil, fmt.Errorf("%s has Windows line endings, so it would not start; mend it with: dos2unix %s", path, shellWord(path))
	case unix.Access(path, unix.X_OK) != nil:
		return nil, fmt.Errorf("%s is not executable; mend it with: chmod +x %s", path, shellWord(path))
	}
	return nil, nil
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
