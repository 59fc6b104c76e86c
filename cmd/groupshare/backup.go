package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/backup"
	"groupshare/internal/ledger"
	"groupshare/internal/prose"
	"groupshare/internal/store"
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use: "backup FILE", Short: "Copy the whole store while the server runs", Args: cobra.ExactArgs(1),
		Long: `Verifies the copy before it replaces an earlier FILE. With - it goes to standard output, unverified.
The copy holds the hashes of the tokens and the outbox, so only its owner can read it.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			stream, err := call(a, cmd, api.GetBackup, api.None{})
			if err != nil {
				return err
			}
			defer stream.Close()
			if args[0] == "-" {
				_, err := io.Copy(a.stdout, stream)
				return err
			}
			progress := a.byteProgress(-1, "Copying")
			audit, err := backup.Save(io.TeeReader(stream, progress), args[0])
			if err = errors.Join(err, progress.Close()); err == nil {
				a.notef("Wrote and verified %s, with %s.", args[0], prose.Count(audit.Runs, "run"))
			}
			return err
		},
	}
}

func (a *app) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "restore FILE", Short: "Put a backup in the place of the store", Args: cobra.ExactArgs(1),
		Long: `Run it where the server runs, with the server stopped. It verifies FILE first, and keeps the old store
beside the new. The agents then send again what their epoch histories still hold.`,
	}
	configPath := configFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		config, err := conf.Load(*configPath)
		if err != nil {
			return err
		}
		who := cmp.Or(os.Getenv("SUDO_USER"), os.Getenv("USER"), "admin")
		audit, kept, err := backup.Restore(args[0], config.Server.Store, who, a.now())
		if errors.Is(err, store.ErrInUse) {
			return fmt.Errorf("%w; stop the server first", err)
		} else if err != nil {
			return err
		}
		if a.notef("Restored %s, with %s.", config.Server.Store, prose.Count(audit.Runs, "run")); kept != "" {
			a.notef("The store that was there is now %s.", kept)
		}
		return nil
	}
	return cmd
}

func (a *app) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "verify [FILE]", Short: "Recompute the ledger's totals from its runs", Args: cobra.MaximumNArgs(1),
		Long: "Checks the running server's store, or FILE: a backup, or a store that no server has open.",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var audit ledger.Audit
			if len(args) == 0 {
				audit, err = call(a, cmd, api.VerifyLedger, api.None{})
			} else {
				audit, err = backup.VerifyFile(args[0])
			}
			if err != nil {
				return err
			}
			for _, fault := range audit.Faults {
				a.printf("%s", fault)
			}
			if len(audit.Faults) > 0 {
				return errors.New("the ledger does not add up; restore it from a backup")
			}
			a.printf("The ledger adds up: %s on %s, %d of them sealed.", prose.Count(audit.Runs, "run"), prose.Count(audit.Days, "day"), audit.SealedDays)
			return nil
		},
	}
}

func (a *app) pruneCommand() *cobra.Command {
	return &cobra.Command{
		Use: "prune", Short: "Seal the days that are past accounting.keep_runs, and delete their runs", Args: cobra.NoArgs,
		Long: "The server does this by itself, but waits until a day has had no import for 24 hours. This does not wait.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			pruned, err := call(a, cmd, api.PruneLedger, api.None{})
			if err == nil {
				a.printf("Sealed %s and deleted %s. Their totals stay.", prose.Count(pruned.Days, "day"), prose.Count(pruned.Runs, "run"))
			}
			return err
		},
	}
}
