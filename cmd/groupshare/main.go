// Command groupshare shares the nodes that groups own in an HTCondor pool.
package main

import (
	"os"

	"groupshare/internal/cli"
)

func main() { os.Exit(cli.Run(os.Args, os.Stdin, os.Stdout, os.Stderr)) }
