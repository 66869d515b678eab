package finding

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/kfctl/kfctl/internal/fault"
)

// Unreadable is the finding for an error in reading a file, with the error's own place and remedy if it has them.
func Unreadable(err error) Finding {
	f := Finding{Kind: KindFile}
	if placed, ok := errors.AsType[*fault.Error](err); ok {
		f.File, f.Line, f.Fix, err = filepath.ToSlash(placed.File), placed.Line, placed.Remedy, placed.Err
	} else if failed, ok := errors.AsType[*fs.PathError](err); ok {
		f.File, f.Fix, err = filepath.ToSlash(failed.Path), "make it readable, or leave it out", failed.Err
	}
	return f.With(StatusUnreadable, err.Error())
}

// Distinct keeps the first finding for each key, in place.
func Distinct[K comparable](findings []Finding, keyOf func(Finding) K) []Finding {
	seen := map[K]bool{}
	return slices.DeleteFunc(findings, func(f Finding) bool {
		key := keyOf(f)
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}
