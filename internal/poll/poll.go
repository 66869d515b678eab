// Package poll waits for what can only be asked about.
package poll

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrNotDone is in the error of a wait that reached its limit.
var ErrNotDone = errors.New("still not done")

// Until asks at once, then less and less often, until done says so or fails. The limit never cuts a question short,
// and the last one is asked when it has passed.
func Until(ctx context.Context, limit, longestPause time.Duration, done func(context.Context) (bool, error)) error {
	deadline := time.Now().Add(limit)
	for pause := longestPause / 100; ; pause = min(2*pause, longestPause) {
		if finished, err := done(ctx); finished || err != nil {
			return err
		}
		if !time.Now().Before(deadline) {
			return fmt.Errorf("%w after %s", ErrNotDone, limit)
		}
		if err := Sleep(ctx, min(pause, time.Until(deadline))); err != nil {
			return err
		}
	}
}

// Sleep ends early, with its error, if the context does.
func Sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
