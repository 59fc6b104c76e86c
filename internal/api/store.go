package api

import (
	"net/http"
	"time"
)

// The routes of the store and the config.
var (
	CompactStore  = Declare[None, Compacted](http.MethodPost, "/store/compact", Admins, "Give the store's free space back to the disk")
	ConfirmConfig = Declare[ConfigConfirmation, None](http.MethodPost, "/config/confirm", Admins, "Put in force a config that drops many groups or nodes")
)

// Compacted is the size of the store's file.
type Compacted struct {
	BytesBefore int64 `json:"bytes_before"`
	BytesAfter  int64 `json:"bytes_after"`
}

// ConfigConfirmation is an admin's word for one config.
type ConfigConfirmation struct {
	Tag string `json:"tag" doc:"That of the config which waits, as the status gives it"`
	Why string `json:"why"`
}

// HeldConfig is a config that waits for an admin's word.
type HeldConfig struct {
	Tag     string `json:"tag"`
	Changes string `json:"changes" doc:"What makes it need that word"`
}

// Backups says how the scheduled backups stand.
type Backups struct {
	Last  time.Time `json:"last,omitzero" doc:"When the last good one was made"`
	Due   time.Time `json:"due,omitzero" doc:"When the next is due, or was if it has not succeeded; absent if they are turned off"`
	Error string    `json:"error,omitempty" doc:"Why the last attempt failed"`
}

// DescribeBackups says when the last good backup was made, in a sentence with no full stop.
func (s *Status) DescribeBackups() string {
	zone, err := s.Location()
	if err != nil {
		zone = time.UTC
	}
	switch b := s.Backups; {
	case b.Due.IsZero():
		return "No backups are scheduled"
	case b.Last.IsZero():
		return "No backup has been made yet"
	default:
		return "The last good backup was made at " + b.Last.In(zone).Format("2006-01-02 15:04 MST")
	}
}
