package heapfloor

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestTheUsualPaceReturnsAfterOneCollection(t *testing.T) {
	percent := []metrics.Sample{{Name: "/gc/gogc:percent"}, {Name: "/gc/cycles/total:gc-cycles"}}
	if metrics.Read(percent); percent[1].Value.Uint64() == 0 && percent[0].Value.Uint64() != firstPercent {
		t.Fatal("the first collection is not put off")
	}
	runtime.GC()
	for range 1000 {
		if metrics.Read(percent); percent[0].Value.Uint64() != firstPercent {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Error("the heap may still grow sevenfold between collections")
}
