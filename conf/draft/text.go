package draft

import (
	_ "embed" // for the template
	"io"
	"strconv"
	"strings"
	"text/template"

	"groupshare/internal/format/hostlist"
	"groupshare/internal/format/table"
)

//go:embed config.tmpl
var configTemplate string

// Write prints the draft.
func Write(w io.Writer, survey Survey) error {
	t, err := template.New("").Funcs(template.FuncMap{
		"list": list, "line": line, "users": users, "nodes": func(nodes []string) string { return line(hostlist.Compress(nodes)) },
	}).Parse(configTemplate)
	if err != nil {
		return err
	}
	return t.Execute(w, newSite(survey))
}

// list writes a TOML array on one line.
func list(values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = strconv.Quote(value)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// line makes text from the pool safe in a comment.
func line(text string) string { return table.Printable(strings.ToValidUTF8(text, "?")) }

// users names a few.
func users(names []string) string {
	const most = 5
	if names = sortedSet(names); len(names) > most {
		return strings.Join(names[:most], ", ") + " and " + strconv.Itoa(len(names)-most) + " more"
	}
	return strings.Join(names, ", ")
}
