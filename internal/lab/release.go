package lab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// release says where HTCondor's programs are.
type release struct{ prefix, libexec string }

// findRelease takes an unpacked package or tarball, or with no folder the installed HTCondor.
func findRelease(dir string) (release, error) {
	prefixes := []string{filepath.Join(dir, "usr"), dir}
	if dir == "" {
		prefixes = []string{"/usr"}
		if master, err := exec.LookPath("condor_master"); err == nil {
			prefixes = []string{filepath.Dir(filepath.Dir(master)), "/usr"}
		}
	}
	for _, prefix := range prefixes {
		prefix, err := filepath.Abs(prefix)
		if err != nil || !exists(prefix, "sbin/condor_master") {
			continue
		}
		for _, libexec := range []string{"libexec/condor", "lib/condor/libexec", "libexec"} {
			if exists(prefix, libexec) {
				return release{prefix, filepath.Join(prefix, libexec)}, nil
			}
		}
	}
	if dir != "" {
		return release{}, fmt.Errorf("%s holds no HTCondor: scripts/get-htcondor unpacks one", dir)
	}
	return release{}, errors.New("no HTCondor found: install it, or run scripts/get-htcondor 25 DIR and set GROUPSHARE_TEST_HTCONDOR=DIR")
}

// program returns the path of one of the release's programs, and any other name as it is.
func (r release) program(name string) string {
	for _, dir := range []string{r.prefix + "/bin", r.prefix + "/sbin", r.libexec} {
		if filepath.Base(name) == name && exists(dir, name) {
			return filepath.Join(dir, name)
		}
	}
	return name
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}
