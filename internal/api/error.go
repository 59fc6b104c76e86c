package api

import (
	"errors"
	"fmt"
	"net/http"
)

// Error is a refusal, with the HTTP status that it travels under. Any other error of a handler is a 500.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }

// Errorf makes a refusal.
func Errorf(status int, format string, args ...any) error {
	return &Error{status, fmt.Sprintf(format, args...)}
}

// Invalidf refuses a request that is wrong in itself.
func Invalidf(format string, args ...any) error {
	return Errorf(http.StatusBadRequest, format, args...)
}

// NotFoundf refuses a request for something that does not exist.
func NotFoundf(format string, args ...any) error { return Errorf(http.StatusNotFound, format, args...) }

// Conflictf refuses a request that does not fit the present state.
func Conflictf(format string, args ...any) error { return Errorf(http.StatusConflict, format, args...) }

// StatusOf returns the HTTP status of a refusal, and 500 for any other error.
func StatusOf(err error) int {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Status
	}
	return http.StatusInternalServerError
}
