package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/backup"
	"groupshare/internal/format/prose"
	"groupshare/internal/format/table"
	"groupshare/internal/store"
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use: "backup FILE", Short: "Copy the store while the server runs", Args: cobra.ExactArgs(1),
		Long: `The server also makes backups by itself, on backup.schedule.
This verifies the copy before it replaces an earlier FILE. With - it goes to standard output once it is verified.
The copy holds the tokens' hashes and the config, so only its owner can read it. It leaves out the mails with one-time links.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			stream, err := call(a, cmd, api.GetBackup, api.None{})
			if err != nil {
				return err
			}
			defer stream.Close()
			if args[0] == "-" {
				return backup.Pass(stream, a.stdout)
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
beside the new. The ledger comes from FILE, and the agents send again what their epoch histories still hold.
All that was decided since is carried over from the old store. If that cannot be read, the server tells the
nodes nothing, and its status shows the differences, until you run confirm-store.`,
	}
	configPath := configFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		config, err := conf.Load(*configPath)
		if err != nil {
			return err
		}
		who := cmp.Or(os.Getenv("SUDO_USER"), os.Getenv("USER"), "admin")
		restored, err := backup.Restore(args[0], config.Server.Store, who, a.now())
		if errors.Is(err, store.ErrInUse) {
			return fmt.Errorf("%w; stop the server first", err)
		} else if err != nil {
			return err
		}
		a.notef("Restored %s, with %s.", config.Server.Store, prose.Count(restored.Runs, "run"))
		a.tellOfRestore(restored, config.Location())
		return nil
	}
	return cmd
}

func (a *app) tellOfRestore(r backup.Restored, zone *time.Location) {
	if r.Kept != "" {
		a.notef("The store that was there is now %s.", r.Kept)
	}
	at := func(t time.Time) string { return t.In(zone).Format(time.DateTime) }
	list := func(heading string, events []store.Event) {
		if len(events) > 0 {
			a.notef("%s", heading)
		}
		for _, e := range events {
			a.notef("  %s  %s", at(e.Time), table.Printable(strings.Join(strings.Fields(e.Who+": "+e.Action+" "+e.Group+" "+e.Node+" "+e.Detail), " ")))
		}
	}
	if r.Doubt == nil {
		list("These later decisions are carried over:", r.Later)
	} else {
		list("These later decisions may not be carried over:", r.Later)
		a.notef("What was decided after %s may be lost, since %s. Start the server: it will tell the nodes nothing, and\n"+
			"`groupshare status` will show the differences. Make those decisions again, and then run `groupshare confirm-store`.", at(r.Doubt.Since), r.Doubt.Why)
	}
	list("These later changes to the ledger are undone, so make them again:", r.Undone)
}

func (a *app) compactCommand() *cobra.Command {
	return &cobra.Command{
		Use: "compact", Short: "Give the store's free space back to the disk", Args: cobra.NoArgs,
		Long: `The store uses the room of pruned runs again, but its file never shrinks by itself. This writes the file anew
while the server runs. It needs room for the new file, and changes wait until it is done.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			size, err := call(a, cmd, api.CompactStore, api.None{})
			if err == nil {
				a.printf("The store took %.1f MB, and now takes %.1f MB.", float64(size.BytesBefore)/1e6, float64(size.BytesAfter)/1e6)
			}
			return err
		},
	}
}

func (a *app) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "verify [FILE]", Short: "Check every record of the store, and recompute the ledger's totals", Args: cobra.MaximumNArgs(1),
		Long: "Checks the running server's store, or FILE: a backup, or a store that no server has open.",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var audit api.Verification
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
		Long: "The server does this by itself, but waits until a day has had no new run for that long. This does not wait.\n" +
			"The file keeps its size until `groupshare compact`.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			pruned, err := call(a, cmd, api.PruneLedger, api.None{})
			if err == nil {
				a.printf("Sealed %s and deleted %s. Their totals stay.", prose.Count(pruned.Days, "day"), prose.Count(pruned.Runs, "run"))
			}
			return err
		},
	}
}
