package conf

import "path/filepath"

// Backup holds the settings of the store's scheduled backups.
type Backup struct {
	// Schedule says when a backup is made, as a cron line. One that was missed is made up. Empty makes none.
	Schedule string `toml:"schedule"`
	// Dir holds the backups. The default is `backups` beside the store; another disk is safer.
	Dir string `toml:"dir"`
	// Keep is how many backups stay. The oldest goes once a new one is verified.
	Keep int `toml:"keep"`
}

func defaultBackup() Backup { return Backup{Schedule: "30 3 * * *", Keep: 7} }

func (b *Backup) check(c *checker) {
	if b.Schedule != "" {
		c.checkSchedule("backup.schedule", b.Schedule)
	}
	if b.Keep < 1 {
		c.fault("backup.keep", `found %d, want 1 or more; schedule = "" makes no backups`, b.Keep)
	}
}

// DirFor returns the directory of a store's backups.
func (b *Backup) DirFor(store string) string {
	if b.Dir != "" {
		return b.Dir
	}
	return filepath.Join(filepath.Dir(store), "backups")
}
