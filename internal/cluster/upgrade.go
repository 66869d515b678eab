package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/event"
	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/finding"
	"github.com/kfctl/kfctl/internal/tfexec"
	"github.com/kfctl/kfctl/internal/versions"
)

// UpgradeRequest says where to go, and what may stand in the way.
type UpgradeRequest struct {
	To             versions.Minor // zero for the pin
	IgnoreBlockers bool
	DryRun         bool
	// Blockers adds what is in the cluster to the cloud's own findings, and says what to do first, in order.
	Blockers func(ctx context.Context, live *cloud.Live, to versions.Minor, readiness []finding.Finding) (all []finding.Finding, steps string, err error)
}

// upgrade is a run on its way to a target.
type upgrade struct {
	*run
	UpgradeRequest
	target versions.Version
	said   map[string]bool
}

// Upgrade moves the cluster one step at a time: the control plane, then nodes and managed add-ons. Each step starts
// from what the cloud reports, so running it again resumes.
func (j Job) Upgrade(ctx context.Context, request UpgradeRequest) (Outcome, error) {
	return j.do(ctx, func(r *run) (Outcome, error) {
		u := &upgrade{run: r, UpgradeRequest: request, said: map[string]bool{}}
		next, err := u.begin(ctx)
		if err != nil {
			return Outcome{}, err
		}
		if next.IsZero() && len(u.trailing()) == 0 {
			if !u.DryRun {
				err = u.publishLive(ctx)
			}
			return Outcome{Message: "Nothing to upgrade: " + r.standing() + u.following()}, err
		}
		u.showRoute(next)
		if err := u.clear(ctx, u.target.Minor); err != nil {
			return Outcome{}, err
		}
		if u.DryRun {
			return Outcome{Message: "Nothing was changed: this is only the route, and nothing that could be checked blocks it.", Changes: true}, nil
		}
		if err := r.confirm(ctx, event.Question{Text: fmt.Sprintf("Upgrade %s to %s? There is no way back.", r.Spec.Name, u.target)}); err != nil {
			return Outcome{}, err
		}
		if err := u.travel(ctx); err != nil {
			return Outcome{}, err
		}
		outcome := Outcome{Message: "Upgraded, with all its nodes. " + r.standing(), Next: "kfctl versions check", Changes: true}
		if following := u.following(); following != "" {
			outcome.Message = "Upgraded the control plane. " + r.standing() + following
		}
		if pin := r.pin().Kubernetes; !r.Spec.Kubernetes.IsZero() && pin.Minor.Before(r.live.Version.Minor) {
			r.warn("The hold in %s, %s, is now behind the cluster: raise or remove it.", r.Spec.Path, pin)
		} else if !pin.IsZero() && pin.Minor.Before(r.live.Version.Minor) {
			outcome.Next = fmt.Sprintf("kfctl versions bump %s --to %s", r.Spec.Cloud, r.live.Version.Minor)
		}
		return outcome, r.publishLive(ctx)
	})
}

// following says which nodes the cloud has yet to move, where kfctl cannot.
func (u *upgrade) following() string {
	if len(u.live.Following) == 0 {
		return ""
	}
	return fmt.Sprintf("\nNodes pending, which %s moves on its own schedule: %s.", u.policy.Title, strings.Join(u.live.Following, ", "))
}

// begin finds the target and the first step toward it.
func (u *upgrade) begin(ctx context.Context) (next versions.Version, err error) {
	if err := u.checkLasting(); err != nil && !u.DryRun {
		return next, err
	}
	if err := u.openLive(ctx); err != nil {
		return next, err
	}
	// The cloud may finish what a killed run asked for at any moment, and Terraform then never meets that run's lock.
	if u.backend.Type != tfexec.Local && !u.DryRun {
		if err := u.tf.TryLock(ctx); err != nil {
			return next, err
		}
	}
	if err := u.settle(ctx, cloud.Creating, cloud.Updating); err != nil {
		return next, err
	}
	if err := u.needLive(); err != nil {
		return next, err
	}
	if u.live.Region != u.Spec.Region {
		return next, u.Spec.Refusef("region", "%s runs in %s", u.Spec.Name, u.live.Region).Fix("Change region back.")
	}
	if err := u.session.Complete(ctx, u.Spec, u.live); err != nil {
		return next, unanswered(err)
	}
	if _, _, err := u.compare(); err != nil {
		return next, err
	}
	if u.target, err = u.chooseTarget(ctx); err != nil {
		return next, err
	}
	return u.next(ctx)
}

func (u *upgrade) chooseTarget(ctx context.Context) (versions.Version, error) {
	pin, live := u.pin(), u.live.Version
	if !u.To.IsZero() {
		pin.Kubernetes = u.To.Version()
	}
	wanted := pin.Kubernetes
	switch {
	case wanted.IsZero():
		return live, fault.Invalid("%s has no pin for %s", u.Pins.Path, u.Spec.Cloud).Fix("Name the target with --to, or write a pin with kfctl init.")
	case wanted.Minor.Before(live.Minor) && !u.To.IsZero():
		return live, fault.Refuse("%s runs %s, and kfctl never downgrades a cluster", u.Spec.Name, live).Fix("To run %s, create another cluster.", wanted)
	case wanted.Minor.Before(live.Minor):
		u.remarkOnVersion(ctx)
		return live, nil
	}
	offer, err := u.offer(ctx)
	if err != nil {
		return live, err
	}
	build, offered := offer.Resolve(wanted, u.policy.Channel(pin.Channel))
	verdict := u.Auditor.Judge.Verdict(pin.Question(offer))
	if verdict.Severity != finding.SeverityOK && (offered || wanted.Minor == live.Minor) {
		u.warn("%s.", verdict.Message)
	}
	switch {
	case offered && build.Version.Compare(live) > 0:
		return build.Version, nil
	case wanted.Minor == live.Minor:
		return live, nil
	}
	return live, fault.Refuse("%s cannot be upgraded to %s: %s", u.Spec.Name, wanted, verdict.Message).Fix("Pick another with --to; kfctl versions list shows them.")
}

// next is the one step that the cloud allows now, or zero at the end of the route.
func (u *upgrade) next(ctx context.Context) (versions.Version, error) {
	if u.live.Version.Compare(u.target) >= 0 {
		return versions.Version{}, nil
	}
	next, err := u.session.NextVersion(ctx, u.live, u.target)
	// A cluster's own list can lack the patch that new clusters get.
	if fault.CodeOf(err) == fault.Refused && u.live.Version.Minor == u.target.Minor && !u.pin().Kubernetes.HasPatch {
		return versions.Version{}, nil
	}
	if err == nil && !next.IsZero() && (next.Compare(u.live.Version) <= 0 || u.live.Version.Minor.Add(1).Before(next.Minor)) {
		return next, fault.Refuse("%s proposes %s after %s, which is not one step up", u.policy.Title, next, u.live.Version)
	}
	return next, unanswered(err)
}

// trailing names the pools and other parts that are behind the control plane.
func (u *upgrade) trailing() []string {
	var names []string
	for _, pool := range u.live.Pools {
		if !pool.Version.IsZero() && !pool.Version.Matches(u.live.Version) && pool.Version.Compare(u.live.Version) < 0 {
			names = append(names, fmt.Sprintf("pool %s (%s)", pool.Name, pool.Version))
		}
	}
	return slices.Concat(names, u.live.Pending)
}

func (u *upgrade) showRoute(next versions.Version) {
	route := &event.Plan{Title: fmt.Sprintf("Route for %s, from %s to %s", u.Spec.Name, u.live.Version, u.target)}
	add := func(address, reason string, fields ...event.Field) {
		address = fmt.Sprintf("step %d: %s", len(route.Changes)+1, address)
		route.Changes = append(route.Changes, event.Change{Address: address, Action: event.Update, Reason: reason, Fields: fields})
	}
	if trailing := u.trailing(); len(trailing) > 0 {
		add("nodes and add-ons to "+u.live.Version.String(), "nodes pending: "+strings.Join(trailing, ", "))
	}
	for from := u.live.Version; !next.IsZero(); {
		reason := "control plane, then nodes and managed add-ons"
		if next.Minor == from.Minor && next.Minor != u.target.Minor {
			reason = u.policy.Title + " asks for this patch before the next minor"
		}
		add(from.String()+" to "+next.String(), reason)
		switch from = next; {
		case from.Minor == u.target.Minor:
			next = versions.Version{}
		case from.Minor.Add(1) == u.target.Minor:
			next = u.target
		default:
			next = from.Minor.Add(1).Version()
		}
	}
	u.Console.Emit(event.Event{Type: event.Planned, Plan: route})
}
