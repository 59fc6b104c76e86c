package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"groupshare/internal/htcondor/history"
)

func (a *app) accountingCommands() []*cobra.Command {
	return []*cobra.Command{
		a.reportCommand(), a.billCommand(), a.importCommand(), a.pruneCommand(),
		a.backupCommand(), a.restoreCommand(), a.verifyCommand(),
	}
}

const historyFilesHelp = `A FILE is HTCondor's job history, its epoch history, a per-job file, or the output of condor_history -long
or -json, gzipped or not. A directory stands for its files, and - for standard input.`

// readHistory visits the runs of history files, and counts the records that have none.
func (a *app) readHistory(ctx context.Context, args []string, visit func(*history.Run) error) (skipped history.Tally, err error) {
	paths, size, err := historyFiles(args)
	if err != nil {
		return nil, err
	}
	bar := a.byteProgress(size, "Reading")
	defer bar.Close()
	var foreign error
	jobs := 0
	for _, path := range paths {
		before, records := jobs, 0
		err := a.readHistoryFile(path, bar, func(record *history.Record) error {
			if records++; record.Fault != history.NotAJob {
				jobs++
			}
			if record.Fault != "" {
				skipped.Note(path, record)
				return ctx.Err()
			}
			for i := range record.Runs {
				if err := visit(&record.Runs[i]); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
		if err != nil {
			return skipped, err
		}
		if records > 0 && jobs == before {
			foreign = fmt.Errorf("%s holds no job ads: give HTCondor's history files, or the output of condor_history -long or -json", path)
		}
	}
	if jobs > 0 {
		return skipped, nil
	}
	if foreign == nil {
		a.notef("The files hold no records.")
	}
	return skipped, foreign
}

func (a *app) readHistoryFile(path string, progress io.Writer, visit func(*history.Record) error) error {
	source := a.stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		source = file
	}
	if err := history.Read(io.TeeReader(source, progress), visit); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// historyFiles finds every file before any is read, and returns their size, or -1 if that is not known.
func historyFiles(args []string) (paths []string, size int64, err error) {
	known := true
	for _, arg := range args {
		if arg == "-" {
			paths, known = append(paths, arg), false
			continue
		}
		info, err := os.Stat(arg)
		if err != nil {
			return nil, 0, err
		}
		if !info.IsDir() {
			paths, size, known = append(paths, arg), size+info.Size(), known && info.Mode().IsRegular()
			continue
		}
		entries, err := os.ReadDir(arg)
		if err != nil {
			return nil, 0, err
		}
		for _, entry := range entries {
			if info, err := os.Stat(filepath.Join(arg, entry.Name())); err == nil && info.Mode().IsRegular() {
				paths, size = append(paths, filepath.Join(arg, entry.Name())), size+info.Size()
			}
		}
	}
	if len(paths) == 0 {
		return nil, 0, errors.New("there are no files to read")
	}
	if !known || size == 0 {
		size = -1
	}
	return paths, size, nil
}

func (a *app) noteSkipped(skipped history.Tally) {
	if len(skipped) > 0 {
		a.notef("Records that could not be priced: %d", skipped.Count())
	}
	for _, line := range skipped.Lines() {
		a.notef("  %s", line)
	}
}
