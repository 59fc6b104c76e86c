package main

import "github.com/spf13/cobra"

func (a *app) replayCommands() []*cobra.Command { return nil }
