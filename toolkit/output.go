package toolkit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"groupshare/internal/htcondor"
)

const jobSuffix = "." + htcondor.ClusterMark + "." + htcondor.ProcMark

// describeStreams says where the jobs' standard output and error go. A submit file keeps its own, unless they are given.
func (d *draft) describeStreams(out *htcondor.Description) error {
	for _, stream := range []struct{ command, path, suffix string }{{"output", d.Output, "out"}, {"error", d.Error, "err"}} {
		if d.program.file != nil && stream.path == "" {
			continue
		}
		path, err := outputPath(stream.path, filepath.Base(d.program.path)+"."+stream.suffix)
		switch {
		case err != nil:
			return err
		case stream.path != "" && sameFile(path, d.program.path):
			return fmt.Errorf("the job's %s would overwrite %s itself: name another file", stream.command, d.Command[0])
		case (d.Count > 1 || d.program.several) && path != os.DevNull && !strings.Contains(path, htcondor.ProcMark):
			d.warnf("so that no job writes over another's %s, each writes it to %s.JOBID", stream.command, stream.path)
			path += jobSuffix
		}
		out.Text(stream.command, path)
	}
	return nil
}

// sameFile also holds for two equal names with marks in them.
func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// outputPath returns the absolute path of a job's stream: given, or a file named after stem in that directory.
func outputPath(given, stem string) (string, error) {
	path, err := filepath.Abs(given)
	if err != nil || path == os.DevNull {
		return path, err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() || strings.HasSuffix(given, "/") {
		path = filepath.Join(path, stem+jobSuffix)
	}
	dir := filepath.Dir(path)
	if strings.Contains(dir, "%{") {
		return path, nil
	}
	switch err := unix.Access(dir, unix.W_OK); {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("the directory for the output does not exist; make it with: mkdir -p %s", shellWord(dir))
	case err != nil && unix.Access(path, unix.W_OK) != nil:
		return "", fmt.Errorf("cannot write the output in %s (%w): choose another directory", dir, err)
	}
	return path, nil
}
