// Package heapfloor puts off the first garbage collection when it is imported. Go's comes at 4 MB, but the Kubernetes
// and Helm libraries allocate 10 MB before main starts, and most commands end soon after.
package heapfloor

import (
	"runtime"
	"runtime/debug"
)

// firstPercent scales those 4 MB to 24.
const firstPercent = 600

//nolint:gochecknoinits // main is too late; with so few imports, this runs before the large libraries' own
func init() {
	usual := debug.SetGCPercent(firstPercent)
	runtime.AddCleanup(new(*int), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
