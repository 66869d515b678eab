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
	"github.com/kfctl/kfctl/internal/kube"
	"github.com/kfctl/kfctl/internal/versions"
)

// travel takes each step of the route. Nodes catch up before the control plane moves, which keeps them within any skew.
func (u *upgrade) travel(ctx context.Context) error {
	// While the route was checked and agreed to, the cloud may have begun a step: its own, or one that a killed run asked for.
	if err := u.findOwn(ctx); err != nil {
		return err
	}
	if err := u.settle(ctx, cloud.Updating); err != nil {
		return err
	}
	if err := u.needLive(); err != nil {
		return err
	}
	if err := u.untaint(ctx); err != nil {
		return err
	}
	for first := true; ; first = false {
		if err := u.moveNodes(ctx); err != nil {
			return err
		}
		next, err := u.next(ctx)
		if err != nil || next.IsZero() {
			return err
		}
		if !first || next.Minor != u.target.Minor {
			if err := u.clear(ctx, next.Minor); err != nil {
				return err
			}
		}
		started, err := u.applyVersions(ctx, "Upgrade the control plane to "+next.String(), cloud.Versions{ControlPlane: next})
		if err != nil {
			return err
		}
		// Terraform can return while the cloud is still at it.
		if err := u.await(ctx, next.String()+" on the control plane", func() (bool, error) {
			if err := u.checkAlive(); err != nil || u.busy(cloud.Updating) {
				return false, err
			}
			arrived := u.live.Version.Compare(next) >= 0
			if !arrived && !started {
				return false, fault.Refuse("Terraform planned no change, so nothing is moving %s to %s", u.Spec.Name, next).
					Fix("Remove any override of the cluster's version from %s.", u.terraformPath(""))
			}
			return arrived, nil
		}); err != nil {
			return err
		}
	}
}

func (u *upgrade) checkAlive() error {
	if u.live == nil || u.live.Health == cloud.Failed || u.live.Health == cloud.Deleting {
		return fault.Invalid("%s has failed or is being deleted", u.Spec.Name).Fix("Look at it in %s's console.", u.policy.Title)
	}
	return nil
}

func (u *upgrade) moveNodes(ctx context.Context) error {
	// Some add-ons move only one of their own versions at a time.
	for moved := true; moved && len(u.trailing()) > 0; {
		before := u.values
		var err error
		want := cloud.Versions{ControlPlane: u.live.Version, MoveNodes: true}
		if moved, err = u.applyVersions(ctx, "Upgrade nodes and add-ons to "+u.live.Version.String(), want); err != nil {
			return err
		}
		if err := u.findOwn(ctx); err != nil {
			return err
		}
		moved = moved && !slices.Equal(encodeJSON(before), encodeJSON(u.values))
	}
	if len(u.trailing()) == 0 {
		return nil
	}
	u.note("The control plane runs %s; nodes pending: %s.", u.live.Version, strings.Join(u.trailing(), ", "))
	return u.await(ctx, "the pending nodes to run "+u.live.Version.String(), func() (bool, error) {
		if err := u.checkAlive(); err != nil || u.busy(cloud.Updating) {
			return false, err
		}
		if len(u.trailing()) == 0 {
			return true, nil
		}
		return false, u.session.UpgradeNodes(ctx, u.live)
	})
}

// applyVersions applies a plan that changes versions and nothing else. It reports whether there was anything to do.
func (u *upgrade) applyVersions(ctx context.Context, stage string, want cloud.Versions) (bool, error) {
	if err := u.render(ctx, u.live, want); err != nil {
		return false, err
	}
	p, err := u.savePlan(ctx)
	if err != nil || len(p.changes()) == 0 {
		return false, err
	}
	u.show(stage, p.changes())
	if more := u.beyond(p.changes(), u.info.UpgradeMayChange); more != "" {
		return false, fault.Refuse("an upgrade changes only versions, and this plan would also:\n%s", more).
			Fix("Run kfctl apply %s first, then upgrade again.", u.Spec.Name)
	}
	if err := u.publish(); err != nil {
		return false, err
	}
	return true, u.applySaved(ctx, stage)
}

// clear refuses a minor that the cloud, the cluster's contents or its disruption budgets are not ready for.
func (u *upgrade) clear(ctx context.Context, minor versions.Minor) error {
	return u.Console.Stage("Check what blocks "+minor.String(), func() error {
		readiness, err := u.session.Readiness(ctx, u.Spec, u.live, minor)
		if err != nil {
			return unanswered(err)
		}
		budgets, err := u.budgets(ctx)
		if err != nil {
			return err
		}
		findings, steps, err := u.Blockers(ctx, u.live, minor, append(readiness, budgets...))
		if err != nil {
			return err
		}
		var blockers []string
		for _, f := range findings {
			switch line := sentence(f); {
			case f.Severity == finding.SeverityError && !u.IgnoreBlockers:
				blockers = append(blockers, "  "+line)
			case f.Severity != finding.SeverityOK && !u.said[line]:
				u.said[line] = true
				u.Console.Say(event.Warning, "%s", line)
			}
		}
		if len(blockers) == 0 {
			return nil
		}
		return fault.Refuse("%s stays on %s, because %s is blocked:\n%s", u.Spec.Name, u.live.Version, minor, strings.Join(blockers, "\n")).
			Fix("In order: %s.\nTo go ahead all the same, add --ignore-blockers.", steps)
	})
}

func (u *upgrade) budgets(ctx context.Context) ([]finding.Finding, error) {
	config, err := Connect(ctx, u.session, u.live)
	var findings []finding.Finding
	if err == nil {
		findings, err = kube.BlockingBudgets(ctx, config)
	}
	if IsOutage(err) && !u.IgnoreBlockers {
		return nil, Unchecked(u.Spec.Name, u.live, "its disruption budgets: "+firstLine(err))
	}
	if err != nil {
		unread := finding.Finding{Kind: finding.KindReadiness, Subject: u.Spec.Name}
		return append(findings, unread.With(finding.StatusUnknown, "could not check its disruption budgets: "+firstLine(err))), nil
	}
	return findings, nil
}

// Unchecked stops an upgrade when an outage has hidden what might block it.
func Unchecked(name string, live *cloud.Live, problem string) error {
	return fault.New(fault.Unchecked, "%s stays on %s: could not check %s", name, live.Version, problem).
		Fix("To go ahead without that check, add --ignore-blockers.")
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

func sentence(f finding.Finding) string {
	text := f.Message
	if f.Subject != "" && !strings.Contains(text, f.Subject) {
		text = f.Subject + ": " + text
	}
	if f.Line > 0 {
		text += fmt.Sprintf(" (%s:%d)", f.File, f.Line)
	}
	if f.Fix != "" {
		text += "; to mend it: " + f.Fix
	}
	return text
}
