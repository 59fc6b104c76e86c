package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"groupshare/internal/lab/reference"
	"groupshare/internal/version"
)

func commandTree() *cobra.Command {
	root := (&app{now: time.Now}).rootCommand()
	root.DisableAutoGenTag = true
	return root
}

func TestCommandReference(t *testing.T) {
	t.Setenv("GROUPSHARE_CONFIG", "")
	root := commandTree()
	var page strings.Builder
	page.WriteString(reference.Heading("Commands") + `Data goes to standard output and the rest to standard error. A command exits with 0 on success, 1 on failure
and 2 on wrong usage. ` + "`groupshare completion SHELL`" + ` prints shell completion. Every command takes these flags:

` + reference.Block("", root.PersistentFlags().FlagUsages()))
	for _, section := range root.Groups() {
		fmt.Fprintf(&page, "\n## %s\n", section.ID)
		for _, cmd := range root.Commands() {
			if cmd.GroupID == section.ID {
				describeCommand(&page, cmd)
			}
		}
	}
	reference.Check(t, "../../docs/reference/commands.md", page.String())
}

func describeCommand(page *strings.Builder, cmd *cobra.Command) {
	if !cmd.IsAvailableCommand() {
		return
	}
	fmt.Fprintf(page, "\n### %s\n\n%s.\n", strings.TrimPrefix(cmd.CommandPath(), "groupshare "), cmd.Short)
	help := strings.TrimSuffix(cmd.UseLine(), " [flags]")
	for _, part := range []string{cmd.Long, cmd.NonInheritedFlags().FlagUsages(), cmd.Example} {
		if part != "" {
			help += "\n\n" + strings.TrimRight(part, "\n")
		}
	}
	if help != cmd.CommandPath() {
		page.WriteString("\n" + reference.Block("", help))
	}
	for _, sub := range cmd.Commands() {
		describeCommand(page, sub)
	}
}

// TestManPages also makes the packages' pages, which keeps their generator out of the binary.
func TestManPages(t *testing.T) {
	dir := cmp.Or(os.Getenv("GROUPSHARE_MAN_DIR"), t.TempDir())
	if err := doc.GenManTree(commandTree(), &doc.GenManHeader{Section: "1", Source: "groupshare " + version.Release}, dir); err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(filepath.Join(dir, "groupshare-token-create.1"))
	if err != nil || !strings.Contains(string(page), "--role") {
		t.Errorf("got %v:\n%s", err, page)
	}
}
