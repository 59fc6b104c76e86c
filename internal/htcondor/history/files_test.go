package history

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestFilesThatRotateWhileOthersAreRead(t *testing.T) {
	dir := t.TempDir()
	path := func(name string) string { return filepath.Join(dir, name) }
	write := func(name, text string) error { return os.WriteFile(path(name), []byte(text), 0o600) }
	if err := errors.Join(write("epoch_history", "epochs"), write("history", "live"), write("history.1", "oldest")); err != nil {
		t.Fatal(err)
	}
	files, err := List([]string{dir})
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(os.Rename(path("history"), path("history.2")), write("history", "later"), os.Remove(path("history.1"))); err != nil {
		t.Fatal(err)
	}
	var got []string
	err = files.Each(nil, func(_ string, file io.Reader) error {
		text, err := io.ReadAll(file)
		got = append(got, string(text))
		return err
	})
	if passed := files.Passed(); err != nil || !slices.Equal(got, []string{"epochs", "live"}) || len(passed) != 1 {
		t.Errorf("read %q and passed over %q: %v", got, passed, err)
	}
}
