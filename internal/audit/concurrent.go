package audit

import (
	"sync"

	"golang.org/x/sync/errgroup"
)

// maxAtOnce keeps a large fleet's questions from opening a connection each.
const maxAtOnce = 32

// memo computes each key's answer once, however many ask at the same time.
type memo[K comparable, V any] struct{ answers sync.Map }

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	once, _ := m.answers.LoadOrStore(key, sync.OnceValues(compute))
	return once.(func() (V, error))()
}

// Each maps the items concurrently and keeps their order, so that one slow cloud delays no other.
func Each[T, R any](items []T, ask func(T) R) []R {
	results := make([]R, len(items))
	var group errgroup.Group
	group.SetLimit(maxAtOnce)
	for i, item := range items {
		group.Go(func() error {
			results[i] = ask(item)
			return nil
		})
	}
	_ = group.Wait() // no task returns an error
	return results
}
