package htcondor

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Preempt asks a node for the site's own part of its PREEMPT, which no ad shows.
func (t *Tools) Preempt(ctx context.Context, node Installation) (Clause, error) {
	rule, err := t.setting(ctx, "PREEMPT", "-startd", "-address", node.address)
	if _, theirs, wrapped := strings.Cut(rule, ", true, "); wrapped && node.Stamp != "" && strings.HasPrefix(rule, "ifThenElse(") {
		rule = strings.TrimSuffix(theirs, ")")
	}
	return ReadClause(rule), err
}

var definedAt = regexp.MustCompile(`(?m)^ # at: (/.*?), line (\d+)`)

// largestConfigFile is far beyond any that is written by hand.
const largestConfigFile = 1 << 20

// Origin says in which file and line a node's config has a clause of a setting, or "" if that cannot be known.
// HTCondor tells only where a setting was defined last. If that is our own file, the answer is in one beside it,
// which this host can read only if it has the same.
func (t *Tools) Origin(ctx context.Context, node Installation, setting, clause string) string {
	said, _ := t.setting(ctx, setting, "-verbose", "-startd", "-address", node.address) // a node need not answer
	at := definedAt.FindStringSubmatch(said)
	switch {
	case at == nil:
		return ""
	case !strings.Contains(said, "Gs") && strings.Contains(bare(said), bare(clause)):
		return at[1] + ", line " + at[2]
	}
	files, _ := os.ReadDir(filepath.Dir(at[1])) // nor need this host have the folder
	for _, file := range files {
		path := filepath.Join(filepath.Dir(at[1]), file.Name())
		if line := lineWith(path, clause); line > 0 && path != at[1] {
			return fmt.Sprintf("%s, line %d", path, line)
		}
	}
	return ""
}

// lineWith returns the number of the line at which a definition that holds a clause begins, or 0.
func lineWith(path, clause string) int {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return 0
	}
	file, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, largestConfigFile)) // what was read is searched
	definition, first := "", 1
	for i, line := range strings.Split(string(text), "\n") {
		if line = strings.TrimSpace(line); !strings.HasPrefix(line, "#") {
			definition += line
		}
		if strings.HasSuffix(line, `\`) {
			continue
		}
		if strings.Contains(bare(definition), bare(clause)) {
			return first
		}
		definition, first = "", i+2
	}
	return 0
}

// bare leaves out what may differ between an expression as it was written and as HTCondor prints it.
func bare(expr string) string {
	return strings.NewReplacer(" ", "", "\t", "", "(", "", ")", "", `\`, "").Replace(strings.ToLower(expr))
}
