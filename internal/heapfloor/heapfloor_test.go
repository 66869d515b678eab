package heapfloor

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestTheUsualPaceReturnsAfterOneCollection(t *testing.T) {
	runtime.GC()
	percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	for range 1000 {
		if metrics.Read(percent); percent[0].Value.Uint64() != firstPercent {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Error("the heap may still grow sevenfold between collections")
}
