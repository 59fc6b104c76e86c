package toolkit

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestFilesThatWouldNotStartAreRefused(t *testing.T) {
	client := New(Options{AgentDir: t.TempDir(), User: "ann", Warnings: io.Discard, Now: time.Now})
	for content, want := range map[string]string{
		"#!/bin/sh\r\necho\r\n":             "Windows line endings",
		"\uFEFF#!/bin/sh\n":                 "byte order mark",
		"\uFEFFexecutable = a\nqueue\n":     "byte order mark",
		"\xff\xfeq\x00u\x00e\x00u\x00e\x00": "UTF-16",
		"executable = a\rqueue\r":           "mac2unix",
		"":                                  "neither a script nor a submit file",
	} {
		path := filepath.Join(t.TempDir(), "it's a job")
		if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
		if _, err := client.Prepare(Request{Command: []string{path}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", content, err, want)
		}
	}
}

func TestALineBreakCannotAddACommand(t *testing.T) {
	client := New(Options{AgentDir: t.TempDir(), User: "ann", Warnings: io.Discard, Now: time.Now})
	t.Chdir(t.TempDir())
	const text = "a\nqueue 9"
	for _, r := range []Request{{Command: []string{"true", text}}, {Output: text}, {Set: []string{"x = " + text}}} {
		if r.Command == nil {
			r.Command = []string{"true"}
		}
		if s, err := client.Prepare(r); err == nil || !strings.Contains(err.Error(), "line break") {
			t.Errorf("%+v gives %+v, %v", r, s, err)
		}
	}
}
