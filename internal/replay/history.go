package replay

import (
	"errors"
	"io"

	"groupshare/conf"
)

type history struct{}

func newHistory(*conf.Config) *history  { return nil }
func (h *history) read(io.Reader) error { return errors.ErrUnsupported }
func (h *history) addTo(*Trace)         {}
