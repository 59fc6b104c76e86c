package main

import "github.com/spf13/cobra"

func (a *app) lendingCommands() []*cobra.Command { return nil }
