package history

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Files are the files that a command's arguments stand for, as they lie on an access point: among others that are
// no history, and rotated at any moment.
type Files struct {
	// Size is their length in bytes, or -1 if that is not known.
	Size int64

	list []listed
	// passed says why each file was passed over.
	passed  []error
	folders int
}

type listed struct {
	path string
	info fs.FileInfo
	// stray says that only its folder was named, and that it is not called as HTCondor's job records are.
	stray bool
}

// NoJobsError says that not one job was found in a file. Cause is nil if the file was read to its end.
type NoJobsError struct{ Cause error }

func (e NoJobsError) Error() string {
	if e.Cause != nil {
		return e.Cause.Error()
	}
	return "it holds no job ads"
}

func (e NoJobsError) Unwrap() error { return e.Cause }

// List finds every file before any is read. A folder stands for its files, and - for standard input.
func List(args []string) (*Files, error) {
	f := new(Files)
	for _, arg := range args {
		if err := f.add(arg); err != nil {
			return nil, err
		}
	}
	if len(f.list) == 0 {
		return nil, errors.New("there are no files to read, and folders within a folder are not read")
	}
	for _, file := range f.list {
		if file.info == nil || !file.info.Mode().IsRegular() {
			f.Size = 0
			break
		}
		f.Size += file.info.Size()
	}
	if f.Size == 0 {
		f.Size = -1
	}
	return f, nil
}

func (f *Files) add(arg string) error {
	if arg == "-" {
		f.list = append(f.list, listed{path: arg})
		return nil
	}
	info, err := os.Stat(arg)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		f.list = append(f.list, listed{path: arg, info: info})
		return nil
	}
	entries, err := os.ReadDir(arg)
	for _, entry := range entries {
		name := entry.Name()
		switch info, err := os.Stat(filepath.Join(arg, name)); {
		case err != nil:
			f.passed = append(f.passed, err)
		case info.IsDir(): // in the spool these hold what users sent
			f.folders++
		case info.Mode().IsRegular():
			isHistory := strings.HasPrefix(name, "history") || strings.HasPrefix(name, "epoch_history") || strings.HasPrefix(name, "job.runs.")
			f.list = append(f.list, listed{filepath.Join(arg, name), info, !isHistory})
		}
	}
	return err
}

// Each reads the files in turn. It passes over one in which read finds no jobs, unless all are such, or that file
// was surely meant and cannot be read.
func (f *Files) Each(stdin io.Reader, read func(path string, text io.Reader) error) error {
	some := false
	for _, file := range f.list {
		err := file.read(stdin, read)
		noJobs, empty := errors.AsType[NoJobsError](err)
		switch {
		case err == nil:
			some = true
		case empty && (noJobs.Cause == nil || file.stray), errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission) && file.stray:
			f.passed = append(f.passed, err)
		default:
			return err
		}
	}
	if !some {
		return fmt.Errorf("%w; give HTCondor's history files, or the output of condor_history -long or -json", f.passed[0])
	}
	return nil
}

// Passed describes what Each has passed over.
func (f *Files) Passed() (lines []string) {
	const mostNamed = 20
	for _, err := range f.passed[:min(len(f.passed), mostNamed)] {
		lines = append(lines, err.Error())
	}
	if more := len(f.passed) - mostNamed; more > 0 {
		lines = append(lines, fmt.Sprintf("other files: %d", more))
	}
	if f.folders > 0 {
		lines = append(lines, fmt.Sprintf("folders within a folder: %d", f.folders))
	}
	return lines
}

// read follows a file to its new name, if HTCondor has rotated it since it was listed.
func (l listed) read(stdin io.Reader, read func(string, io.Reader) error) error {
	text := stdin
	if l.info != nil {
		file, err := os.Open(l.path)
		if err == nil {
			defer file.Close()
		}
		if info, err := file.Stat(); err != nil || !os.SameFile(info, l.info) {
			if rotated, found := l.rotated(); found {
				return rotated.read(stdin, read)
			}
		}
		if err != nil {
			return err
		}
		text = file
	}
	if err := read(l.path, text); err != nil {
		return fmt.Errorf("%s: %w", l.path, err)
	}
	return nil
}

func (l listed) rotated() (_ listed, found bool) {
	dir, name := filepath.Split(l.path)
	entries, _ := os.ReadDir(filepath.Clean(dir)) // in a folder that cannot be listed, it is as good as deleted
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), name+".") {
			if info, err := entry.Info(); err == nil && os.SameFile(info, l.info) {
				return listed{dir + entry.Name(), info, l.stray}, true
			}
		}
	}
	return listed{}, false
}
