package walk

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// InParallel shares numbered jobs among workers, one a processor, and returns those that did any.
func InParallel[W any](ctx context.Context, jobs int, do func(worker *W, job int)) []*W {
	var next atomic.Int64
	var group sync.WaitGroup
	workers := make([]*W, workerCount())
	for i := range workers {
		group.Go(func() {
			for job := next.Add(1) - 1; job < int64(jobs) && ctx.Err() == nil; job = next.Add(1) - 1 {
				if workers[i] == nil {
					workers[i] = new(W)
				}
				do(workers[i], int(job))
			}
		})
	}
	group.Wait()
	return slices.DeleteFunc(workers, func(w *W) bool { return w == nil })
}

func workerCount() int { return min(runtime.GOMAXPROCS(0), 8) }
