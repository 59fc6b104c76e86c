package tomlfile

import (
	"encoding"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
)

// Converter decodes one Go type that TOML may spell in several ways.
type Converter struct {
	to      reflect.Type
	convert func(any) (any, error)
}

// Convert makes a Converter for T. The value is a string, int64, float64, bool, []any, map[string]any or a time.
func Convert[T any](convert func(value any) (T, error)) Converter {
	return Converter{reflect.TypeFor[T](), func(value any) (any, error) { return convert(value) }}
}

func (f *File) decode(key string, value any, into reflect.Value) {
	if err := f.assign(key, value, into); err != nil {
		f.Fault(key, "%v", err)
		f.unread[key] = true
		for ; key != ""; key = parent(key) {
			f.holdsUnread[key] = true
		}
	}
}

func (f *File) assign(key string, value any, into reflect.Value) error {
	for _, c := range f.converters {
		if c.to == into.Type() {
			converted, err := c.convert(value)
			if err == nil {
				into.Set(reflect.ValueOf(converted))
			}
			return err
		}
	}
	if reader, ok := into.Addr().Interface().(encoding.TextUnmarshaler); ok {
		switch value := value.(type) {
		case []any, map[string]any:
			return mismatch(value, "text in quotes")
		case time.Time:
			return reader.UnmarshalText([]byte(value.Format(time.RFC3339Nano)))
		}
		return reader.UnmarshalText(fmt.Append(nil, value))
	}
	switch into.Kind() {
	case reflect.Pointer:
		if into.IsNil() {
			into.Set(reflect.New(into.Type().Elem()))
		}
		return f.assign(key, value, into.Elem())
	case reflect.Slice:
		return f.assignSlice(key, value, into)
	case reflect.Struct, reflect.Map:
		table, ok := value.(map[string]any)
		switch {
		case !ok:
			return mismatch(value, fmt.Sprintf("a table, as in [%s]", key))
		case into.Kind() == reflect.Map:
			f.decodeMap(key, table, into)
		default:
			f.decodeStruct(key, table, into)
		}
		return nil
	}
	return assignScalar(value, into)
}

func (f *File) assignSlice(key string, value any, into reflect.Value) error {
	list, ok := value.([]any)
	if _, isTable := value.(map[string]any); isTable && into.Type().Elem().Kind() == reflect.Struct {
		return mismatch(value, fmt.Sprintf("a list of tables, each headed [[%s]]", key))
	}
	if !ok {
		return mismatch(value, "a list in square brackets")
	}
	into.Set(reflect.MakeSlice(into.Type(), len(list), len(list)))
	for i, each := range list {
		f.decode(Element(key, i), each, into.Index(i))
	}
	return nil
}

func (f *File) decodeMap(key string, table map[string]any, into reflect.Value) {
	if into.IsNil() {
		into.Set(reflect.MakeMap(into.Type()))
	}
	for name, value := range table {
		entry := reflect.New(into.Type().Elem()).Elem()
		f.decode(join(key, name), value, entry)
		into.SetMapIndex(reflect.ValueOf(name).Convert(into.Type().Key()), entry)
	}
}

func (f *File) decodeStruct(key string, table map[string]any, into reflect.Value) {
	fields := map[string][]int{}
	for _, field := range reflect.VisibleFields(into.Type()) {
		if name, _, _ := strings.Cut(field.Tag.Get("toml"), ","); name != "" && name != "-" {
			fields[name] = field.Index
		}
	}
	for name, value := range table {
		if index, known := fields[name]; known {
			f.decode(join(key, name), value, into.FieldByIndex(index))
		} else {
			f.Fault(join(key, name), "unknown key; %s", Suggest(name, slices.Sorted(maps.Keys(fields))))
		}
	}
}

func assignScalar(value any, into reflect.Value) error {
	if text, quoted := value.(string); quoted && (into.CanInt() || into.CanFloat()) {
		if x, err := strconv.ParseFloat(text, 64); err == nil {
			value = x
		}
	}
	switch {
	case into.Kind() == reflect.Interface:
		into.Set(reflect.ValueOf(value))
	case into.Kind() == reflect.String:
		switch value.(type) {
		case string, toml.LocalDate, toml.LocalDateTime:
			into.SetString(fmt.Sprint(value))
		default:
			return mismatch(value, "text in quotes")
		}
	case into.Kind() == reflect.Bool:
		truth, ok := value.(bool)
		if !ok {
			return mismatch(value, "true or false")
		}
		into.SetBool(truth)
	case into.CanInt():
		n, ok := value.(int64)
		if x, isFloat := value.(float64); isFloat && x == math.Trunc(x) && math.Abs(x) < 1<<53 {
			n, ok = int64(x), true
		}
		if !ok || into.OverflowInt(n) {
			return mismatch(value, "a whole number")
		}
		into.SetInt(n)
	case into.CanFloat():
		x, ok := value.(float64)
		if n, isInt := value.(int64); isInt {
			x, ok = float64(n), true
		}
		if !ok || math.IsNaN(x) || math.IsInf(x, 0) {
			return mismatch(value, "a number")
		}
		into.SetFloat(x)
	default:
		return fmt.Errorf("cannot be decoded into %s", into.Type())
	}
	return nil
}

func mismatch(value any, want string) error {
	return fmt.Errorf("found %s, want %s", Describe(value), want)
}

// Describe shows a decoded value in a message.
func Describe(value any) string {
	switch value := value.(type) {
	case string:
		return fmt.Sprintf("the text %.60q", value)
	case []any:
		return "a list"
	case map[string]any:
		return "a table"
	}
	return fmt.Sprint(value)
}
