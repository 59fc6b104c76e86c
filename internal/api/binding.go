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

// layout says where the fields of a request travel. Each is given by its index.
type layout struct {
	path, query map[string][]int
	raw         []int
	json        bool
}

func layoutOf(request reflect.Type) layout {
	l := layout{path: map[string][]int{}, query: map[string][]int{}}
	for _, field := range reflect.VisibleFields(request) {
		switch tag := field.Tag; {
		case tag.Get("path") != "":
			l.path[tag.Get("path")] = field.Index
		case tag.Get("query") != "":
			l.query[tag.Get("query")] = field.Index
		case tag.Get("body") == "raw":
			l.raw = field.Index
		case field.IsExported() && !field.Anonymous && tag.Get("json") != "-":
			l.json = true
		}
	}
	return l
}

// encodeRequest returns the path with its query, and the body.
func (r *Route) encodeRequest(in any) (target string, body []byte, err error) {
	request := reflect.ValueOf(in)
	target = Prefix + r.Path
	for name, index := range r.path {
		value := formatValue(request.FieldByIndex(index))
		if value == "" || value == "." || value == ".." {
			return "", nil, Invalidf("%q is not a valid %s", value, name)
		}
		target = strings.Replace(target, "{"+name+"}", url.PathEscape(value), 1)
	}
	query := url.Values{}
	for name, index := range r.query {
		if field := request.FieldByIndex(index); field.Kind() == reflect.Slice {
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
	if r.raw != nil {
		return target, request.FieldByIndex(r.raw).Bytes(), nil
	}
	if r.json {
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
	for name, index := range r.path {
		if err := parseValue(req.PathValue(name), request.FieldByIndex(index)); err != nil {
			return Invalidf("%s: %v", name, err)
		}
	}
	query := req.URL.Query()
	for name, index := range r.query {
		for _, text := range query[name] {
			if err := parseValue(text, request.FieldByIndex(index)); err != nil {
				return Invalidf("%s: %v", name, err)
			}
		}
	}
	return nil
}

func (r *Route) decodeBody(req *http.Request, request reflect.Value) error {
	if r.raw == nil && !r.json {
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
	case r.raw != nil:
		request.FieldByIndex(r.raw).SetBytes(body)
		return nil
	case len(bytes.TrimSpace(body)) == 0:
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	// A person's misspelt field must not pass as a zero; an agent may be newer than its server.
	if r.Access != Joiners && r.Access != AccessPoints {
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
