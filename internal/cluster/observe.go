package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kfctl/kfctl/internal/audit"
	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/tfexec"
	"github.com/kfctl/kfctl/internal/versions"
)

// observe logs in, checks the account, and looks for the cluster.
func (r *run) observe(ctx context.Context) error {
	return r.Console.Stage("Ask "+r.policy.Title, func() (err error) {
		if r.session, err = r.Auditor.Session(ctx, r.Spec.Cloud); err != nil {
			return unanswered(err)
		}
		r.Spec.Project = r.pin().Project
		scope := cloud.ScopeOf(r.Spec)
		go func() { _, _ = r.Auditor.Offer(ctx, r.Spec.Cloud, scope) }() // most jobs need it next
		var asked errgroup.Group
		asked.Go(func() (err error) {
			if r.account = cmp.Or(r.Spec.Account, r.Spec.Project); r.account == "" || !r.renderOnly {
				r.account, err = r.Auditor.Account(ctx, r.Spec.Cloud, scope)
			}
			return err
		})
		asked.Go(func() (err error) {
			r.named, err = r.find(ctx, scope)
			return err
		})
		if err := asked.Wait(); err != nil {
			return cmp.Or(r.checkRegion(ctx), unanswered(err))
		}
		if r.Spec.Account != "" && r.Spec.Account != r.account {
			return r.Spec.Refusef("account", "%s belongs in account %s, and the login is for %s", r.Spec.Name, r.Spec.Account, r.account).
				Fix("Log in to that account. %s", r.info.LoginHelp)
		}
		r.live = r.first(func(live cloud.Live) bool { return live.Region == r.Spec.Region })
		return nil
	})
}

// find returns the clusters of this name, through which the adapter can ask what the state holds.
func (r *run) find(ctx context.Context, scope cloud.Scope) ([]cloud.Live, error) {
	found, err := r.session.Find(ctx, scope, r.Spec.Name)
	for i := range found {
		found[i].SavedID = func(address string) string {
			saved, _ := cmp.Or(r.state, &tfexec.State{}).Find(address)
			return saved.Text("id")
		}
	}
	return found, err
}

// checkRegion finds the cause when a cloud that has a host for each region was asked about one that does not exist.
func (r *run) checkRegion(ctx context.Context) error {
	catalog, err := r.session.Catalog(ctx, cloud.Scope{Project: r.Spec.Project})
	// A zone's name starts with its region's.
	known := func(region cloud.Choice) bool { return strings.HasPrefix(r.Spec.Region, region.ID) }
	if err != nil || r.Spec.Region == "" || slices.ContainsFunc(catalog.Regions, known) {
		return nil
	}
	var names []string
	for _, region := range catalog.Regions {
		names = append(names, region.ID)
	}
	return r.Spec.Refusef("region", "%s has no region %q", r.policy.Title, r.Spec.Region).Fix("It offers %s.", strings.Join(names, ", "))
}

// unanswered gives a cloud's failure the exit code for what could not be checked.
func unanswered(err error) error {
	if _, coded := errors.AsType[*fault.Error](err); coded || err == nil {
		return err
	}
	return fault.New(fault.Unchecked, "%w", err).Fix("kfctl doctor checks the login. Then run the command again.")
}

func (r *run) first(matches func(cloud.Live) bool) *cloud.Live {
	if i := slices.IndexFunc(r.named, matches); i >= 0 {
		return &r.named[i]
	}
	return nil
}

func (r *run) offer(ctx context.Context) (*versions.Offer, error) {
	offer, err := r.Auditor.Offer(ctx, r.Spec.Cloud, audit.PinScope(r.pin()))
	return offer, unanswered(err)
}

// refresh looks again at the cluster that this state owns.
func (r *run) refresh(ctx context.Context) (err error) {
	scope := cloud.ScopeOf(r.Spec)
	if r.live != nil {
		scope.Region = r.live.Region
	}
	before := r.live
	if r.named, err = r.find(ctx, scope); err != nil {
		return unanswered(err)
	}
	r.live = r.first(func(live cloud.Live) bool {
		return before != nil && live.ID == before.ID && live.Region == before.Region
	})
	if r.live == nil {
		r.live = r.claimed()
	}
	return nil
}

// poll asks until done says so. A cloud's hiccup does not end a wait that may have run for an hour.
func poll(ctx context.Context, what string, limit time.Duration, done func() (bool, error)) error {
	const patience, longestPause = 5, 15 * time.Second
	deadline, failures := time.Now().Add(limit), 0
	for pause := 200 * time.Millisecond; ; pause = min(pause*3/2, longestPause) {
		finished, err := done()
		if failures++; err == nil {
			failures = 0
		}
		switch {
		case err == nil && finished:
			return nil
		case err != nil && (failures >= patience || fault.CodeOf(err) == fault.Refused):
			return err
		case time.Now().After(deadline):
			return fault.Invalid("gave up waiting for %s after %s%s", what, limit, because(err)).Fix("Run the command again to go on.")
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}

func because(err error) string {
	if err == nil {
		return ""
	}
	return fmt.Sprintf(": %v", err)
}

// DefaultWaitLimit is above the time that a cloud takes to replace a large pool's nodes.
const DefaultWaitLimit = 6 * time.Hour

// await watches the live cluster until done says so.
func (r *run) await(ctx context.Context, what string, done func() (bool, error)) error {
	return r.Console.Stage("Wait for "+what, func() error {
		return poll(ctx, what, cmp.Or(r.WaitLimit, DefaultWaitLimit), func() (bool, error) {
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
