package api

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"strings"
)

// hasJSONBody reports whether any field of the request travels as JSON.
func (r *Route) hasJSONBody() bool {
	for _, field := range reflect.VisibleFields(r.In) {
		if field.IsExported() && !field.Anonymous && field.Tag.Get("json") != "-" {
			return true
		}
	}
	return false
}

// tagged returns the fields of a request that have the tag, by the tag's value.
func tagged(request reflect.Value, tag string) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for _, field := range reflect.VisibleFields(request.Type()) {
		if name := field.Tag.Get(tag); name != "" {
			fields[name] = request.FieldByIndex(field.Index)
		}
	}
	return fields
}

// encodeRequest returns the path with its query, and the body.
func (r *Route) encodeRequest(in any) (target string, body []byte, err error) {
	request := reflect.ValueOf(in)
	target = Prefix + r.Path
	for name, field := range tagged(request, "path") {
		value := formatValue(field)
		if value == "" || value == "." || value == ".." {
			return "", nil, Invalidf("%q is not a valid %s", value, name)
		}
		target = strings.Replace(target, "{"+name+"}", url.PathEscape(value), 1)
	}
	query := url.Values{}
	for name, field := range tagged(request, "query") {
		if field.Kind() == reflect.Slice {
			for _, element := range field.Seq2() {
				query.Add(name, formatValue(element))
			}
		} else if !field.IsZero() {
			query.Set(name, formatValue(field))
		}
	}
	if len(query) > 0 {
		target += "?" + query.Encode()
	}
	if raw, ok := tagged(request, "body")["raw"]; ok {
		return target, raw.Bytes(), nil
	}
	if r.hasJSONBody() {
		body, err = json.Marshal(in)
	}
	return target, body, err
}

// decodeRequest fills the struct that in points to.
func (r *Route) decodeRequest(req *http.Request, in any) error {
	request := reflect.ValueOf(in).Elem()
	if err := r.decodeBody(req, request); err != nil {
		return err
	}
	for name, field := range tagged(request, "path") {
		if err := parseValue(req.PathValue(name), field); err != nil {
			return Invalidf("%s: %v", name, err)
		}
	}
	query := req.URL.Query()
	for name, field := range tagged(request, "query") {
		for _, text := range query[name] {
			if err := parseValue(text, field); err != nil {
				return Invalidf("%s: %v", name, err)
			}
		}
	}
	return nil
}

func (r *Route) decodeBody(req *http.Request, request reflect.Value) error {
	raw, isRaw := tagged(request, "body")["raw"]
	if !isRaw && !r.hasJSONBody() {
		return nil
	}
	tooLarge := Errorf(http.StatusRequestEntityTooLarge, "the request is larger than the limit of %d bytes", r.MaxBody)
	if req.ContentLength > r.MaxBody {
		return tooLarge
	}
	body, err := io.ReadAll(io.LimitReader(req.Body, r.MaxBody+1))
	switch {
	case err != nil:
		return Invalidf("reading the request: %v", err)
	case int64(len(body)) > r.MaxBody:
		return tooLarge
	case isRaw:
		raw.SetBytes(body)
		return nil
	case len(bytes.TrimSpace(body)) == 0:
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	// A person's misspelt field must not pass as a zero; an agent may be newer than its server.
	if r.Access != Agents {
		decoder.DisallowUnknownFields()
	}
	if err := decoder.Decode(request.Addr().Interface()); err != nil {
		return Invalidf("the request is not the expected JSON: %v", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return Invalidf("the request has more after its JSON object")
	}
	return nil
}

func formatValue(v reflect.Value) string {
	if marshaler, ok := v.Interface().(encoding.TextMarshaler); ok {
		if text, err := marshaler.MarshalText(); err == nil {
			return string(text)
		}
	}
	if v.CanInt() {
		return strconv.FormatInt(v.Int(), 10)
	}
	return fmt.Sprint(v.Interface())
}

// parseValue sets v from text, or appends to it if it is a slice.
func parseValue(text string, v reflect.Value) error {
	if unmarshaler, ok := v.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return unmarshaler.UnmarshalText([]byte(text))
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(text)
	case reflect.Slice:
		v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
		return parseValue(text, v.Index(v.Len()-1))
	default:
		if json.Unmarshal([]byte(text), v.Addr().Interface()) != nil {
			return fmt.Errorf("%q is not a valid %s", text, v.Kind())
		}
	}
	return nil
}
