package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"
)

type connectionFlags struct{}

func (*connectionFlags) register(*cobra.Command) {}

func envOr(name, fallback string) string { return cmp.Or(os.Getenv(name), fallback) }
