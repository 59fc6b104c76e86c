package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"groupshare/internal/api"
	"groupshare/internal/format/when"
)

// siteTime reads a flag's time in the site's zone, wherever the caller sits. A flag that is not given reads as zero.
func (a *app) siteTime(cmd *cobra.Command, flag string) (time.Time, error) {
	if !cmd.Flags().Changed(flag) {
		return time.Time{}, nil
	}
	text := cmd.Flag(flag).Value.String()
	if _, err := when.ParseTime(text, a.now(), time.UTC); err != nil {
		return time.Time{}, usagef("--%s: %w", flag, err)
	}
	zone, err := a.siteZone(cmd)
	if err != nil {
		return time.Time{}, err
	}
	t, err := when.ParseTime(text, a.now(), zone)
	if err != nil {
		return t, usagef("--%s: %w", flag, err)
	}
	return t, nil
}

// sitePeriod is siteTime for the flag that begins a period, and for --until.
func (a *app) sitePeriod(cmd *cobra.Command, flag string) (from, until time.Time, err error) {
	if from, err = a.siteTime(cmd, flag); err != nil {
		return from, until, err
	}
	until, err = a.siteTime(cmd, "until")
	return from, until, err
}

// siteZone asks the server once.
func (a *app) siteZone(cmd *cobra.Command) (*time.Location, error) {
	if a.zone != nil {
		return a.zone, nil
	}
	status, err := call(a, cmd, api.GetStatus, api.None{})
	if err != nil {
		return nil, err
	}
	if a.zone, err = status.Location(); err != nil {
		return nil, fmt.Errorf("the site's time zone: %w", err)
	}
	return a.zone, nil
}
