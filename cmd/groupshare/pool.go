package main

import "github.com/spf13/cobra"

func (a *app) poolCommands() []*cobra.Command { return nil }
