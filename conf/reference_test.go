package conf

import (
	"encoding"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"groupshare/internal/lab/reference"
)

// keyPage writes the reference from the doc comments of the config's fields.
type keyPage struct {
	t *testing.T
	// comments is keyed by "Type.Field", and by "Type" for a type's own.
	comments map[string]string
	text     strings.Builder
}

func TestConfigReference(t *testing.T) {
	defaults, err := Parse("defaults", []byte("[groups.name]\nnodes = ['any']"))
	if err != nil {
		t.Fatal(err)
	}
	defaults.Groups["name"].Nodes = nil
	page := &keyPage{t: t, comments: docComments(t)}
	page.text.WriteString(reference.Heading("Config keys") + "The file is TOML, and every key is optional. [conf/example.toml](../../conf/example.toml) shows them in use.\n" +
		"Durations read like `\"90s\"`, `\"3h\"` or `\"1d12h\"`.\n")
	page.subtables("", reflect.ValueOf(*defaults))
	reference.Check(t, "../docs/reference/config.md", page.text.String())
}

func TestTheExampleLoads(t *testing.T) {
	if config, err := Load("example.toml"); err != nil || config.OwnerOf("bws007.example.org") != "bes" {
		t.Fatal(err)
	}
}

func docComments(t *testing.T) map[string]string {
	comments := map[string]string{}
	files, _ := filepath.Glob("*.go")
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			spec, isType := node.(*ast.TypeSpec)
			if !isType {
				continue
			}
			if fields, isStruct := spec.Type.(*ast.StructType); isStruct {
				for _, field := range fields.Fields.List {
					for _, name := range field.Names {
						comments[spec.Name.Name+"."+name.Name] = field.Doc.Text()
					}
				}
			}
		}
	}
	return comments
}

// tableOf returns a value to describe if the field is a table, a list of tables or a map of them, with its header's form.
func tableOf(v reflect.Value) (table reflect.Value, header string) {
	header = "[%s]"
	switch v.Kind() {
	case reflect.Slice:
		v, header = reflect.Zero(v.Type().Elem()), "[[%s]]"
	case reflect.Map:
		element := reflect.Zero(v.Type().Elem())
		if example := v.MapIndex(reflect.ValueOf("name")); example.IsValid() {
			element = example
		}
		v, header = reflect.Indirect(element), "[%s.NAME]"
	}
	if v.Kind() != reflect.Struct || v.Type().Field(0).Tag.Get("toml") == "" {
		return reflect.Value{}, ""
	}
	return v, header
}

func (p *keyPage) subtables(prefix string, parent reflect.Value) {
	for field, value := range parent.Fields() {
		key := field.Tag.Get("toml")
		if key == "" {
			continue
		}
		if table, header := tableOf(value); table.IsValid() {
			fmt.Fprintf(&p.text, "\n## `"+header+"`\n\n", prefix+key)
			if comment := p.comments[parent.Type().Name()+"."+field.Name]; comment != "" {
				p.text.WriteString(asKeys(comment, parent.Type()) + "\n")
			}
			p.keys(table)
			p.subtables(prefix+key+".", table)
		}
	}
}

func (p *keyPage) keys(table reflect.Value) {
	heading := "| Key | Default | Meaning |\n| --- | --- | --- |\n"
	for field, value := range table.Fields() {
		key := field.Tag.Get("toml")
		if key == "" {
			continue
		}
		if sub, _ := tableOf(value); sub.IsValid() {
			continue
		}
		comment := p.comments[table.Type().Name()+"."+field.Name]
		if comment == "" {
			p.t.Fatalf("%s.%s has no doc comment", table.Type().Name(), field.Name)
		}
		meaning := strings.TrimPrefix(asKeys(comment, table.Type()), "`"+key+"`")
		meaning = strings.TrimPrefix(strings.TrimPrefix(strings.TrimLeft(meaning, ", "), "is "), "are ")
		p.text.WriteString(heading + reference.Row("`"+key+"`", shownDefault(value), strings.ToUpper(meaning[:1])+meaning[1:]))
		heading = ""
	}
}

// asKeys names a comment's subject, and other fields with names of several words, as the file does.
func asKeys(comment string, of reflect.Type) string {
	for field := range of.Fields() {
		key := "`" + field.Tag.Get("toml") + "`"
		if rest, isSubject := strings.CutPrefix(comment, field.Name); isSubject && strings.IndexAny(rest, ", ") == 0 {
			comment = key + rest
		} else if strings.Contains(key, "_") {
			comment = strings.ReplaceAll(comment, " "+field.Name, " "+key)
		}
	}
	return comment
}

func shownDefault(v reflect.Value) string {
	if v.IsZero() && v.Kind() != reflect.Bool {
		return ""
	}
	shown := v.Interface()
	if _, isText := shown.(encoding.TextMarshaler); !isText && v.Kind() == reflect.Struct {
		shown = fmt.Sprint(shown)
	}
	text, _ := json.Marshal(shown)
	return "`" + string(text) + "`"
}
