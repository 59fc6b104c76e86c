package cli

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"groupshare/toolkit"
	"groupshare/toolkit/hepjob"
)

// runAsHepJob runs the HepJob command that the binary was called as, if it was.
func (a *app) runAsHepJob(ctx context.Context, argv []string) (status int, called bool) {
	name := filepath.Base(argv[0])
	if !slices.Contains(hepjob.Names(), name) {
		return 0, false
	}
	session := hepjob.Session{
		Client: toolkit.New(toolkit.Options{AgentDir: a.agentDir(), Warnings: a.stderr, Now: a.now}),
		Out:    a.stdout, Zone: a.now().Location(),
	}
	switch err := session.Run(ctx, name, argv[1:]); {
	case errors.As(err, new(hepjob.UsageError)):
		a.notef("%s: %v\nSee '%s -h'.", name, err, name)
		return 2, true
	case err != nil:
		a.notef("%s: %v", name, err)
		return 1, true
	}
	return 0, true
}
