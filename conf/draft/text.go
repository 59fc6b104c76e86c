package draft

import (
	_ "embed" // for the template
	"io"
	"strconv"
	"strings"
	"text/template"
)

//go:embed config.tmpl
var configTemplate string

// Write prints the draft.
func Write(w io.Writer, survey Survey) error {
	t, err := template.New("").Funcs(template.FuncMap{"list": list}).Parse(configTemplate)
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
