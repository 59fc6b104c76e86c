package doctor

import "time"

// backupPatience is how long a backup may be overdue, as while it is being made.
const backupPatience = time.Hour

func (e *exam) store() {
	if e.Status.StoreInDoubt {
		e.find(Fault, "See the differences in `groupshare status`. Then restore a backup, or run `groupshare confirm-store`.", "the store may lack decisions, so no node is told of the plan")
	}
	if held := e.Status.HeldConfig; held != nil {
		e.find(Fault, "Mend the file and reload, or run `groupshare confirm-config "+held.Tag+"`.", "the config before it is in force, since %s", held.Changes)
	}
	switch backups, last := e.Status.Backups, e.Status.DescribeBackups(); {
	case backups.Error != "":
		e.find(Fault, "Mend the cause; the server tries again by itself.", "the last backup failed: %s. %s", backups.Error, last)
	case backups.Due.IsZero():
		e.find(Warning, "Set backup.schedule, unless you run `groupshare backup` yourself.", "%s", last)
	case e.Status.Now.Sub(backups.Due) > backupPatience:
		e.find(Fault, "See the server's log.", "a backup is overdue. %s", last)
	default:
		e.find(OK, "", "%s", last)
	}
}
