package cli

import (
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"groupshare/accounting"
	"groupshare/internal/api"
	"groupshare/internal/format/table"
	"groupshare/internal/htcondor/history"
)

func (a *app) importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "import FILE...", Short: "Load older history into the ledger", Args: cobra.MinimumNArgs(1),
		Long: `A run that the ledger has already counts once, so an import can be repeated. A record that does not
name its node's owner or score gets the node's present one. A run that the ledger has without a CPU time or a score
gets them, keeps its bill, and counts as replaced.

` + historyFilesHelp,
		Example: "  groupshare import /var/lib/condor/spool/{epoch_history,history}*",
	}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		conn, err := a.connect()
		if err != nil {
			return err
		}
		result, skipped, err := a.importFiles(cmd.Context(), conn, files)
		if entered := result.Added + result.Replaced + result.Trimmed; err != nil && entered > 0 {
			return fmt.Errorf("%w\nBefore that, %d runs were entered; importing them again does no harm", err, entered)
		} else if err != nil {
			return err
		}
		result.Unpriced = skipped.Count()
		count := func(name string, n int) table.Column[importResult] {
			return table.Col(name, func(importResult) any { return n })
		}
		err = table.Write(a.stdout, *format, []importResult{result},
			count("added", result.Added), count("replaced", result.Replaced), count("repeated", result.Repeated),
			count("sealed", result.Sealed), count("trimmed", result.Trimmed), count("invalid", result.Invalid), count("unpriced", result.Unpriced))
		if result.Sealed+result.Trimmed > 0 {
			a.notef("Runs refused, in whole or in part, because their days are pruned and sealed: %d", result.Sealed+result.Trimmed)
		}
		if result.Invalid > 0 {
			a.notef("Runs refused for having no job id, or an end in the future: %d", result.Invalid)
		}
		a.noteSkipped(skipped)
		return err
	}
	return cmd
}

type importResult struct {
	api.ImportReceipt
	Unpriced int `json:"unpriced"`
}

// importFiles reads one batch while the server stores the one before.
func (a *app) importFiles(ctx context.Context, conn api.Conn, files []string) (result importResult, skipped history.Tally, err error) {
	const runsAtOnce = 10_000
	sending, reading := errgroup.WithContext(ctx)
	sending.SetLimit(1)
	var batch []api.Run
	send := func() {
		runs := batch
		batch = nil
		sending.Go(func() error { return result.send(reading, conn, runs) })
	}
	skipped, readErr := a.readHistory(reading, files, func(run *history.Run) {
		if batch = append(batch, accounting.WireRun(*run)); len(batch) == runsAtOnce {
			send()
		}
	})
	if readErr == nil {
		send()
	}
	if err = sending.Wait(); err == nil {
		err = readErr
	}
	return result, skipped, err
}

// send halves a batch that a reverse proxy finds too large.
func (r *importResult) send(ctx context.Context, conn api.Conn, runs []api.Run) error {
	got, err := api.ImportRuns.Call(ctx, conn, api.Import{Runs: runs})
	if half := len(runs) / 2; half > 0 && api.StatusOf(err) == http.StatusRequestEntityTooLarge {
		if err := r.send(ctx, conn, runs[:half]); err != nil {
			return err
		}
		return r.send(ctx, conn, runs[half:])
	}
	r.ImportReceipt = api.ImportReceipt{
		Added: r.Added + got.Added, Replaced: r.Replaced + got.Replaced, Repeated: r.Repeated + got.Repeated,
		Sealed: r.Sealed + got.Sealed, Trimmed: r.Trimmed + got.Trimmed, Invalid: r.Invalid + got.Invalid,
	}
	return err
}
