package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/poll"
)

// waitFor asks until done says so. A cloud's hiccup does not end a wait that may have run for an hour.
func waitFor(ctx context.Context, what string, limit time.Duration, done func() (bool, error)) error {
	const patience, longestPause = 5, 15 * time.Second
	failures := 0
	err := poll.Until(ctx, limit, longestPause, func(context.Context) (bool, error) {
		finished, err := done()
		if failures++; err == nil {
			failures = 0
		} else if failures >= patience || fault.CodeOf(err) == fault.Refused {
			return false, err
		}
		return finished && err == nil, nil
	})
	if errors.Is(err, poll.ErrNotDone) {
		return fault.Invalid("gave up waiting for %s after %s", what, limit).Fix("Run the command again to go on.")
	}
	return err
}

// DefaultWaitLimit is above the time that a cloud takes to replace a large pool's nodes.
const DefaultWaitLimit = 6 * time.Hour

// await watches the live cluster until done says so.
func (r *run) await(ctx context.Context, what string, done func() (bool, error)) error {
	return r.Console.Stage("Wait for "+what, func() error {
		return waitFor(ctx, what, cmp.Or(r.WaitLimit, DefaultWaitLimit), func() (bool, error) {
			if err := r.refresh(ctx); err != nil {
				return false, err
			}
			return done()
		})
	})
}

// busy reports whether the cluster or one of its pools is in one of these conditions.
func (r *run) busy(conditions ...cloud.Health) bool {
	return r.live != nil && (slices.Contains(conditions, r.live.Health) ||
		slices.ContainsFunc(r.live.Pools, func(pool cloud.LivePool) bool { return slices.Contains(conditions, pool.Health) }))
}

// settle waits out work that an earlier run started. If that run is still going, its lock refuses this one first.
func (r *run) settle(ctx context.Context, conditions ...cloud.Health) error {
	if !r.busy(conditions...) {
		return nil
	}
	if err := r.init(ctx); err != nil {
		return err
	}
	if err := r.tf.TryLock(ctx); err != nil {
		return err
	}
	if err := r.await(ctx, r.policy.Title+" to finish earlier work", func() (bool, error) { return !r.busy(conditions...), nil }); err != nil {
		return err
	}
	return r.readState(ctx)
}
