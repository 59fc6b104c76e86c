package apel

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"groupshare/internal/atomicfile"
)

// Queue puts a message into the sender's outgoing folder. That is a simple queue of the dirq library: folders named
// by 8 hexadecimal digits, with messages named by 14, which are sent in the order of their names.
func Queue(outgoing, message string, now time.Time) error {
	top, err := os.Stat(outgoing)
	if err != nil {
		return err
	}
	// The sender links and deletes, so whoever may write to the top folder must be able to write below it too.
	mode := top.Mode() & (fs.ModePerm | fs.ModeSetgid)
	dir := filepath.Join(outgoing, fmt.Sprintf("%08x", now.Unix()))
	if err = os.Mkdir(dir, mode); err == nil {
		err = os.Chmod(dir, mode)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	digest := sha256.Sum256([]byte(message))
	if err := atomicfile.Write(filepath.Join(dir, fmt.Sprintf("%08x%x", now.Unix(), digest[:3])), []byte(message), mode&0o666); err != nil {
		return err
	}
	return atomicfile.SyncDir(outgoing)
}
