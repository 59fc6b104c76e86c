package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/atomicfile"
)

// LoadedFile holds the tag of the files that the schedd has been told to read. It is absent while a reload is owed.
const LoadedFile = "loaded"

// Access keeps an access point's files current and reports its runs, until ctx ends.
// reload makes the schedd read its map files again.
func Access(ctx context.Context, o Options, reload func(context.Context) error) error {
	if err := os.MkdirAll(o.Dir, 0o755); err != nil {
		return err
	}
	var running sync.WaitGroup
	running.Go(func() {
		follow(ctx, o, api.AwaitFiles, func(news api.News[api.Files]) error { return install(ctx, o.Dir, news, reload) })
	})
	running.Go(func() { collect(ctx, o) })
	running.Wait()
	return nil
}

func install(ctx context.Context, dir string, news api.News[api.Files], reload func(context.Context) error) error {
	loaded := filepath.Join(dir, LoadedFile)
	for name, text := range *news.Value {
		if name != filepath.Base(name) || !filepath.IsLocal(name) {
			return fmt.Errorf("the server sent a file named %q, which is not a plain name", name)
		}
		path := filepath.Join(dir, name)
		if old, err := os.ReadFile(path); err == nil && string(old) == text {
			continue
		}
		// A reconfig is dear on a busy schedd, so only a changed map asks for one.
		if filepath.Ext(name) == ".map" {
			if err := os.Remove(loaded); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		if err := replace(path, text); err != nil {
			return err
		}
	}
	if _, err := os.Stat(loaded); err != nil {
		if err := reload(ctx); err != nil {
			return fmt.Errorf("the schedd has not read the new members: %w", err)
		}
	}
	return atomicfile.Write(loaded, []byte(news.Tag), 0o644)
}

// replace gives the new file a later time, in whole seconds, than the old one: a schedd skips it otherwise.
func replace(path, text string) error {
	before, statErr := os.Stat(path)
	if err := atomicfile.Write(path, []byte(text), 0o644); err != nil || statErr != nil {
		return err
	}
	after, err := os.Stat(path)
	if err != nil || after.ModTime().Unix() > before.ModTime().Unix() {
		return err
	}
	return os.Chtimes(path, time.Time{}, before.ModTime().Add(time.Second))
}
