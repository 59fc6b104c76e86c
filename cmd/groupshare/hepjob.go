package main

import "context"

// runAsHepJob runs the HepJob command that the binary was called as, if it was.
func (a *app) runAsHepJob(context.Context, []string) (status int, called bool) { return 0, false }
