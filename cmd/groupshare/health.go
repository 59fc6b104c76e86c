package main

import "github.com/spf13/cobra"

func (a *app) healthCommands() []*cobra.Command { return nil }
