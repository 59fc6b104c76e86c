package cli

import (
	"context"
	"errors"
	"io"

	"groupshare/internal/format/table"
	"groupshare/internal/htcondor/history"
)

const historyFilesHelp = `A FILE is HTCondor's job history, its epoch history, a per-job file, or the output of condor_history -long
or -json, gzipped or not. A directory, such as the spool, stands for those of its files that hold jobs, and -
for standard input.`

// readHistory visits the runs of history files, and counts the records that have none.
func (a *app) readHistory(ctx context.Context, args []string, visit func(*history.Run)) (skipped history.Tally, err error) {
	files, err := history.List(args)
	if err != nil {
		return nil, err
	}
	bar := a.byteProgress(files.Size, "Reading")
	some := false
	err = files.Each(a.stdin, func(path string, text io.Reader) error {
		return skipped.Read(path, io.TeeReader(text, bar), func(record *history.Record) error {
			for i := range record.Runs {
				visit(&record.Runs[i])
			}
			some = true
			return ctx.Err()
		})
	})
	if err = errors.Join(err, bar.Close()); err != nil {
		return skipped, err
	}
	a.notePassed(files.Passed())
	if !some && len(skipped) == 0 {
		a.notef("The files hold no records of jobs.")
	}
	return skipped, nil
}

func (a *app) notePassed(lines []string) {
	if len(lines) > 0 {
		a.notef("Passed over:")
	}
	for _, line := range lines {
		a.notef("  %s", table.Printable(line))
	}
}

func (a *app) noteSkipped(skipped history.Tally) {
	if len(skipped) > 0 {
		a.notef("Records that could not be priced: %d", skipped.Count())
	}
	for _, line := range skipped.Lines() {
		a.notef("  %s", line)
	}
}
