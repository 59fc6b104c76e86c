package main

import "github.com/spf13/cobra"

func (a *app) accountingCommands() []*cobra.Command { return nil }
