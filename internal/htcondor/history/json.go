package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// readJSON reads the arrays of -json, one after another, or the bare objects of -jsonl.
func readJSON(text io.Reader, arrays bool, visit func(*Record) error) error {
	limited := &io.LimitedReader{R: text, N: maxRecord}
	r := jsonReader{limited: limited, decoder: json.NewDecoder(limited), visit: visit}
	for r.decoder.More() {
		if !arrays {
			if err := r.readAd(); err != nil {
				return err
			}
		} else if err := r.readArray(); err != nil {
			return err
		}
	}
	if _, err := r.decoder.Token(); !errors.Is(err, io.EOF) {
		return r.explain(err)
	}
	return nil
}

type jsonReader struct {
	limited *io.LimitedReader
	decoder *json.Decoder
	visit   func(*Record) error
	count   int
	text    []byte
	ad      ad
	record  Record
}

func (r *jsonReader) readArray() error {
	if token, err := r.decoder.Token(); token != json.Delim('[') {
		return r.explain(err)
	}
	for r.decoder.More() {
		if err := r.readAd(); err != nil {
			return err
		}
	}
	if _, err := r.decoder.Token(); err != nil {
		return r.explain(err)
	}
	return nil
}

func (r *jsonReader) readAd() error {
	var attributes map[string]json.RawMessage
	r.limited.N = maxRecord
	err := r.decoder.Decode(&attributes)
	if _, notAnObject := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !notAnObject {
		return r.explain(err)
	}
	r.count++
	r.text = r.text[:0]
	for name, value := range attributes {
		if !strings.ContainsAny(name, "\n*") {
			r.text = append(appendExpression(append(append(r.text, name...), " = "...), value), '\n')
		}
	}
	(&scanner{unread: r.text, drained: true, growing: true}).cut(&r.ad)
	r.ad.text, r.ad.line = r.text, r.count
	if !r.ad.interpret(&r.record) {
		return nil
	}
	return r.visit(&r.record)
}

// appendExpression writes a JSON value as the history has it. Lists and nested ads are of no use to us.
func appendExpression(text []byte, value json.RawMessage) []byte {
	var s string
	switch {
	case value[0] == 'n' || value[0] == '[' || value[0] == '{':
		return append(text, "undefined"...)
	case value[0] != '"' || bytes.IndexByte(value, '\\') < 0 && !bytes.HasPrefix(value, []byte(`"/Expr(`)),
		json.Unmarshal(value, &s) != nil:
		return append(text, value...)
	}
	s = strings.ReplaceAll(s, "\n", " ")
	if expression, found := strings.CutPrefix(s, "/Expr("); found {
		return append(text, strings.TrimSuffix(expression, ")/")...)
	}
	return append(text, `"`+strings.ReplaceAll(s, `"`, `\"`)+`"`...)
}

func (r *jsonReader) explain(err error) error {
	switch {
	case r.limited.N <= 0:
		err = errors.New(string(TooLong))
	case err == nil:
		err = errors.New("an array of job ads was expected")
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New(string(CutShort))
	}
	return fmt.Errorf("JSON ad %d, near byte %d: %w", r.count+1, r.decoder.InputOffset(), err)
}
