package api

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"
)

// object is a JSON object of the OpenAPI file.
type object = map[string]any

// GetOpenAPI serves the description of the API.
var GetOpenAPI = Declare[None, object]("GET", "/openapi.json", Anyone, "This API, described in OpenAPI 3.1")

// OpenAPI describes routes.
func OpenAPI(routes []*Route, version string) map[string]any {
	d := describer{schemas: object{}}
	paths := object{}
	for _, route := range routes {
		if paths[route.Path] == nil {
			paths[route.Path] = object{}
		}
		paths[route.Path].(object)[strings.ToLower(route.Method)] = d.operation(route)
	}
	return object{
		"openapi": "3.1.0",
		"info":    object{"title": "groupshare", "version": version, "license": object{"name": "Apache-2.0", "identifier": "Apache-2.0"}},
		"servers": []object{{"url": Prefix}},
		"paths":   paths,
		"components": object{
			"schemas":         d.schemas,
			"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}},
		},
	}
}

type describer struct{ schemas object }

var notAWord = regexp.MustCompile(`[^A-Za-z0-9]+`)

func (d describer) operation(route *Route) object {
	op := object{
		"operationId": strings.ToLower(route.Method) + strings.TrimSuffix(notAWord.ReplaceAllString(route.Path, "_"), "_"),
		"summary":     route.Summary,
		"description": "Open to: " + route.Access.String() + ".",
		"security":    []object{{"token": []string{}}},
		"responses": object{
			"200":     object{"description": "Done", "content": d.content(route.Out)},
			"default": object{"description": "Refused or failed", "content": d.content(reflect.TypeFor[Error]())},
		},
	}
	if route.Access == Anyone || route.Access == Readers {
		op["security"] = []object{{"token": []string{}}, {}}
	}
	limit := fmt.Sprintf("At most %d bytes.", route.MaxBody)
	if route.json {
		op["requestBody"] = object{"description": limit, "content": d.content(route.In)}
	}
	var parameters []object
	for _, field := range reflect.VisibleFields(route.In) {
		if field.Tag.Get("body") == "raw" {
			op["requestBody"] = object{"description": strings.TrimSpace(field.Tag.Get("doc") + " " + limit), "content": object{"*/*": object{}}}
		}
		for _, place := range []string{"path", "query"} {
			if name := field.Tag.Get(place); name != "" {
				parameters = append(parameters, described(field, object{"name": name, "in": place, "required": place == "path", "schema": d.schema(field.Type)}))
			}
		}
	}
	if parameters != nil {
		op["parameters"] = parameters
	}
	return op
}

func described(field reflect.StructField, o object) object {
	if doc := field.Tag.Get("doc"); doc != "" {
		o["description"] = doc
	}
	return o
}

func (d describer) content(t reflect.Type) object {
	if t == reflect.TypeFor[Stream]() {
		return object{"application/octet-stream": object{}}
	}
	return object{"application/json": object{"schema": d.schema(t)}}
}

func (d describer) schema(t reflect.Type) object {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return object{"type": "string", "format": "date-time"}
	case t == reflect.TypeFor[time.Duration]():
		return object{"type": "integer", "description": "Nanoseconds"}
	case t.Kind() == reflect.Pointer:
		return d.schema(t.Elem())
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return object{"type": "string"}
	case t == reflect.TypeFor[[]byte]():
		return object{"type": "string", "contentEncoding": "base64"}
	}
	switch zero := reflect.Zero(t); {
	case zero.CanInt(), zero.CanUint():
		return object{"type": "integer"}
	case zero.CanFloat():
		return object{"type": "number"}
	}
	switch t.Kind() {
	case reflect.String:
		return object{"type": "string"}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Slice, reflect.Array:
		return object{"type": []string{"array", "null"}, "items": d.schema(t.Elem())}
	case reflect.Map:
		return object{"type": []string{"object", "null"}, "additionalProperties": d.schema(t.Elem())}
	case reflect.Struct:
		return d.reference(t)
	default:
		return object{}
	}
}

// schemaNames holds the names that were published for some types. Generated clients depend on them.
var schemaNames = map[string]string{
	"Entry": "accounting.Entry", "Loan": "accounting.Loan", "Pruned": "accounting.Pruned", "ImportReceipt": "accounting.Receipt",
	"Report": "accounting.Report", "ReportRow": "accounting.Row", "Verification": "ledger.Audit", "Run": "history.Run", "RunHost": "history.Host",
	"Award": "allocation.Award", "AwardProgress": "allocation.Progress",
	"Band": "controller.Band", "Evidence": "controller.Evidence", "Wait": "controller.Wait",
	"NodeEvent": "recovery.Event", "RemovalLimit": "recovery.Limit", "Recovery": "recovery.Overview", "Pause": "recovery.Pause",
	"HookReceipt": "recovery.Receipt", "Truncation": "recovery.Truncation", "UnknownNode": "recovery.UnknownNode",
	"Notice": "notice.Delivery", "Point": "stats.Point", "AuditEvent": "store.Event",
}

// reference describes a struct once, under its Go name, and with its package's name too if it is not ours.
func (d describer) reference(t reflect.Type) object {
	name := cmp.Or(schemaNames[t.Name()], t.Name())
	if generic, argument, isGeneric := strings.Cut(name, "["); isGeneric {
		name = generic + "." + strings.TrimSuffix(argument[strings.LastIndex(argument, ".")+1:], "]")
	}
	if t.PkgPath() != reflect.TypeFor[Route]().PkgPath() {
		name = t.String()
	}
	if d.schemas[name] == nil {
		d.schemas[name] = object{"type": "object", "properties": d.properties(t)}
	}
	return object{"$ref": "#/components/schemas/" + name}
}

func (d describer) properties(t reflect.Type) object {
	properties := object{}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "" && field.Type.Kind() == reflect.Struct:
			for name, schema := range d.properties(field.Type) {
				if properties[name] == nil {
					properties[name] = schema
				}
			}
		case field.IsExported() && name != "-":
			properties[cmp.Or(name, field.Name)] = described(field, d.schema(field.Type))
		}
	}
	return properties
}
