package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"groupshare/accounting"
	"groupshare/internal/api"
	"groupshare/internal/htcondor/history"
)

// follower reads the history into the spool. After an error it is thrown away, and a new one starts from the spool.
type follower struct {
	Options
	spool  spool
	stored func()

	started bool
	files   []*file
	at      position
	batch   batch
	// looked is when the files were last found to be all that there are.
	looked time.Time
}

func (f *follower) close() { closeAll(f.files) }

func (f *follower) poll(ctx context.Context) error {
	from, until, lost, err := f.spool.lost()
	if err != nil {
		return err
	}
	if lost {
		err = f.rewind(from, until)
	} else if !f.started {
		err = f.start()
	} else if live, statErr := os.Stat(f.EpochHistory); statErr != nil || !slices.ContainsFunc(f.files, sameAs(live)) {
		err = f.noteRotation()
	}
	if err != nil {
		return err
	}
	f.looked = f.Now()
	for _, file := range f.files {
		if err := f.drain(ctx, file); err != nil {
			return err
		}
	}
	f.files = slices.DeleteFunc(f.files, func(file *file) bool {
		if file.deleted {
			file.Close()
		}
		return file.deleted
	})
	return nil
}

// start finds the spool's position in the files that there are now.
func (f *follower) start() (err error) {
	f.close()
	if f.files, err = openHistory(f.EpochHistory); err != nil {
		return err
	}
	if f.at, err = f.spool.position(); err != nil {
		return err
	}
	for i, mark := range f.at.Files {
		if at := slices.IndexFunc(f.files, func(file *file) bool { return file.matches(mark) }); at >= 0 {
			f.files[at].offset = mark.Offset
			continue
		}
		f.noteDeletion(f.files)
		// HTCondor deletes the oldest first, so nothing is lost while the last file that we read is there.
		if i == len(f.at.Files)-1 {
			f.at.Unbroken = false
		}
	}
	f.started = true
	return nil
}

// rewind goes back to the start of the history, since the server has lost the runs of a span. What the history no
// longer has of that span is a gap.
func (f *follower) rewind(from, until time.Time) error {
	if err := f.start(); err != nil {
		return err
	}
	var oldest time.Time
	for _, file := range f.files {
		if file.offset = 0; oldest.IsZero() {
			oldest = file.began()
		}
	}
	from, f.at.Files = cmp.Or(from, f.at.Since, until), nil
	held := !oldest.IsZero() && !oldest.After(until)
	if held {
		until, f.at.Through, f.at.Unbroken = oldest, oldest, true
	}
	var b batch
	if !held || oldest.After(from) {
		b = batch{Through: f.at.Through, Gaps: []api.Gap{{From: from, Until: until, Reason: "the store was restored, and the epoch history no longer has these runs"}}}
	}
	defer f.stored()
	return f.spool.rewind(b, f.at)
}

// longestBlink is how long we may look away without fear that a whole file came and went.
const longestBlink = 3 * time.Second

func (f *follower) noteRotation() error {
	present, err := openHistory(f.EpochHistory)
	if err != nil {
		return err
	}
	for i, file := range f.files {
		if file.deleted = !slices.ContainsFunc(present, sameAs(file.info)); file.deleted {
			f.noteDeletion(present)
			if i == len(f.files)-1 && f.Now().Sub(f.looked) > longestBlink {
				f.at.Unbroken = false
			}
		}
	}
	for _, file := range present {
		if slices.ContainsFunc(f.files, sameAs(file.info)) {
			file.Close()
		} else {
			f.files = append(f.files, file)
		}
	}
	return nil
}

func (f *follower) noteDeletion(left []*file) {
	if len(left) > 0 {
		if began := left[0].began(); !began.IsZero() {
			f.at.KeepsSeconds = max(1, int64(f.Now().Sub(began).Seconds()))
		}
	}
}

// drain spools what is new in a file.
func (f *follower) drain(ctx context.Context, file *file) error {
	info, err := file.Stat()
	if err != nil || info.Size() == file.size {
		return err
	}
	if file.size = info.Size(); file.size < file.offset { // someone emptied it
		file.offset, f.at.Unbroken = 0, false
	}
	start := file.offset
	length, err := history.Tail(file.from(start), func(record *history.Record, length int64) error {
		f.take(record, file)
		if file.offset = start + length; len(f.batch.Runs) < batchRuns {
			return nil
		}
		return errors.Join(f.save(), ctx.Err())
	})
	if err != nil {
		return fmt.Errorf("%s: %w", file.Name(), err)
	}
	if file.offset = start + length; length == 0 {
		return nil
	}
	return f.save()
}

func (f *follower) take(record *history.Record, file *file) {
	// A clock that was wrong for a while must not hide the gaps that come after.
	if written := record.Written; !written.IsZero() && written.Before(f.Now().Add(time.Minute)) {
		if !f.at.Unbroken && !file.deleted {
			if f.at.Unbroken = true; written.After(f.at.Through) {
				f.batch.Gaps = append(f.batch.Gaps, api.Gap{From: f.at.Through, Until: written, Reason: "the epoch history was deleted before it was read"})
			}
		}
		f.at.Since, f.at.Through = cmp.Or(f.at.Since, written), written
	}
	if record.Fault.Bad() {
		f.setAside(record)
		return
	}
	// A start that never ran goes too, or the server would take it for a missing run.
	f.batch.Runs = append(f.batch.Runs, api.List(record.Runs, accounting.WireRun)...)
}

func (f *follower) save() error {
	f.at.Files = nil
	for _, file := range f.files {
		if file.offset > 0 {
			mark, err := file.bookmark(file.offset)
			if err != nil {
				return err
			}
			f.at.Files = append(f.at.Files, mark)
		}
	}
	f.batch.Through = f.at.Through
	if err := f.spool.add(f.batch, f.at); err != nil {
		return err
	}
	if len(f.batch.Runs)+len(f.batch.Gaps) > 0 {
		f.stored()
	}
	f.batch = batch{}
	return nil
}

// mostSetAside bounds the files of bad records. The rest are only counted.
const mostSetAside = 1000

// setAside keeps a bad record for the admin, who may mend and import it.
func (f *follower) setAside(record *history.Record) {
	at, reason := f.at.Through, "a record was set aside: "+string(record.Fault)
	if at.IsZero() {
		at = f.Now().UTC().Truncate(time.Second)
	}
	i := slices.IndexFunc(f.batch.Gaps, func(g api.Gap) bool { return g.Reason == reason })
	if i < 0 {
		i, f.batch.Gaps = len(f.batch.Gaps), append(f.batch.Gaps, api.Gap{From: at, Reason: reason})
	}
	f.batch.Gaps[i].Until = at
	f.batch.Gaps[i].Records++

	dir := filepath.Join(f.Dir, "set-aside")
	if kept, _ := os.ReadDir(dir); len(kept) < mostSetAside && len(record.Text) > 0 {
		path := filepath.Join(dir, fmt.Sprintf("%.8x.ad", sha256.Sum256(record.Text)))
		err := os.MkdirAll(dir, 0o700)
		if err == nil {
			err = os.WriteFile(path, record.Text, 0o600)
		}
		f.Log.Warn("set a bad record aside", "reason", record.Fault, "file", path, "error", err)
	}
}
