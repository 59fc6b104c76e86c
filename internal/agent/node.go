package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"groupshare/internal/api"
	"groupshare/internal/atomicfile"
	"groupshare/internal/htcondor"
	"groupshare/internal/pool"
)

const directiveFile = "directive.json"

// Node prints the node's directive for the startd, at once from disk and then at every change, until ctx ends.
func Node(ctx context.Context, o Options, startd io.Writer) error {
	var told *pool.Directive
	tell := func(d *pool.Directive) error {
		if told != nil && *told == *d {
			return nil
		}
		told = d
		_, err := io.WriteString(startd, htcondor.CronLines(*d))
		return err
	}

	last, err := readDirective(o.Dir)
	if err != nil {
		o.Log.Warn("ignoring the saved directive", "dir", o.Dir, "error", err)
	} else if last != nil {
		if err := tell(last); err != nil {
			return err
		}
	}
	follow(ctx, o, api.AwaitDirective, func(news api.News[pool.Directive]) error {
		// The startd comes first: a node with a failing disk must still obey.
		if err := tell(news.Value); err != nil {
			return err
		}
		if err := saveDirective(o.Dir, news.Value); err != nil {
			return fmt.Errorf("the directive is in force, but will not survive a reboot: %w", err)
		}
		return nil
	})
	return nil
}

// readDirective returns nil if the node never had one.
func readDirective(dir string) (*pool.Directive, error) {
	if dir == "" {
		return nil, nil
	}
	data, err := os.ReadFile(filepath.Join(dir, directiveFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var d pool.Directive
	if err := json.Unmarshal(data, &d); err != nil {
		return nil, err
	}
	return &d, nil
}

func saveDirective(dir string, d *pool.Directive) error {
	if dir == "" {
		return nil
	}
	data, err := json.Marshal(d)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(dir, directiveFile), append(data, '\n'), 0o644)
}
