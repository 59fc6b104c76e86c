package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"groupshare/internal/api"
	"groupshare/internal/when"
)

// localTime reads a flag's time in this machine's zone. An empty flag gives the zero time.
func (a *app) localTime(flag, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	t, err := when.ParseTime(text, a.now(), a.now().Location())
	if err != nil {
		return t, usagef("--%s: %w", flag, err)
	}
	return t, nil
}

// siteTime reads a flag's time in the site's zone, wherever the owner sits.
func (a *app) siteTime(cmd *cobra.Command, flag string) (time.Time, error) {
	text := cmd.Flag(flag).Value.String()
	if _, err := when.ParseTime(text, a.now(), time.UTC); err != nil {
		return time.Time{}, usagef("--%s: %w", flag, err)
	}
	status, err := call(a, cmd, api.GetStatus, api.None{})
	if err != nil {
		return time.Time{}, err
	}
	zone, err := time.LoadLocation(cmp.Or(status.TimeZone, "Local"))
	if err != nil {
		return time.Time{}, fmt.Errorf("the site's time zone: %w", err)
	}
	t, err := when.ParseTime(text, a.now(), zone)
	if err != nil {
		return t, usagef("--%s: %w", flag, err)
	}
	return t, nil
}
