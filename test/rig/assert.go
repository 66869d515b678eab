package rig

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/kfctl/kfctl/internal/fault"
)

// Check ends the test on an error. A missing program only skips it, except where KFCTL_TEST_STRICT is set.
func Check(tb testing.TB, err error) {
	tb.Helper()
	if missing, ok := errors.AsType[*MissingError](err); ok && os.Getenv("KFCTL_TEST_STRICT") == "" {
		tb.Skip(missing)
	} else if err != nil {
		tb.Fatal(err)
	}
}

// Must is Check for a call that also returns a value: Must(call())(t).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		Check(tb, err)
		return value
	}
}

// Equal fails the test unless the two are deeply equal.
func Equal[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if !reflect.DeepEqual(got, want) {
		tb.Errorf("%s:\ngot  %+v\nwant %+v", what, got, want)
	}
}

// Same is Equal for a value that the rest of the test depends on: it ends the test.
func Same[T any](tb testing.TB, got, want T) {
	tb.Helper()
	if !reflect.DeepEqual(got, want) {
		tb.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

// Fails fails the test unless the error has this exit code and holds each text.
func Fails(tb testing.TB, err error, code fault.Code, texts ...string) {
	tb.Helper()
	if fault.CodeOf(err) != code {
		tb.Fatalf("got exit code %d, want %d: %v", fault.CodeOf(err), code, err)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			tb.Errorf("want %q in: %v", text, err)
		}
	}
}

// WriteFile makes a private file and its folder, and returns its path.
func WriteFile(tb testing.TB, path, text string) string {
	tb.Helper()
	Check(tb, os.MkdirAll(filepath.Dir(path), 0o700))
	Check(tb, os.WriteFile(path, []byte(text), 0o600))
	return path
}
