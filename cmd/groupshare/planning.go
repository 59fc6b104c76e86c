package main

import "github.com/spf13/cobra"

func (a *app) planningCommands() []*cobra.Command { return nil }
