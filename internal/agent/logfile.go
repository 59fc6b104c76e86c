package agent

import (
	"errors"
	"io"
	"os"
)

// maxLog is the size at which a log gives way to a new one.
const maxLog = 1 << 20

// LogFile appends to a file, and keeps one older file beside it. An agent logs seldom, so it holds none open.
type LogFile struct {
	Path string
	// Fallback takes what the file cannot.
	Fallback io.Writer
}

func (l LogFile) Write(line []byte) (int, error) {
	if l.append(line) != nil {
		return l.Fallback.Write(line)
	}
	return len(line), nil
}

func (l LogFile) append(line []byte) error {
	if info, err := os.Stat(l.Path); err == nil && info.Size() > maxLog {
		if err := os.Rename(l.Path, l.Path+".old"); err != nil {
			return err
		}
	}
	f, err := os.OpenFile(l.Path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = f.Write(line)
	return errors.Join(err, f.Close())
}
