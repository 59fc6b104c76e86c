package toolkit

import (
	"context"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestFieldsAreNamedAsInJSON(t *testing.T) {
	stopped, stop := context.WithCancel(t.Context())
	stop()
	list := func(field string) error {
		_, err := New(Options{User: "ann", Warnings: io.Discard, Now: time.Now}).Jobs(stopped, Filter{Fields: []string{field}})
		return err
	}
	for field := range reflect.TypeFor[Job]().Fields() {
		if err := list(field.Tag.Get("json")); !errors.Is(err, context.Canceled) {
			t.Errorf("%s does not get as far as the query: %v", field.Name, err)
		}
	}
	if err := list("colour"); err == nil || !strings.Contains(err.Error(), `no field "colour"`) {
		t.Errorf("an unknown field gives %v", err)
	}
}
