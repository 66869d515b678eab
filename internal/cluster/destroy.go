package cluster

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/event"
	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/poll"
	"github.com/kfctl/kfctl/internal/tfexec"
	"github.com/kfctl/kfctl/internal/versions"
)

// DestroyRequest says what may go with the cluster.
type DestroyRequest struct {
	DeleteVolumes bool
	DryRun        bool
	// Timeout bounds each wait for something to let go: a load balancer, a volume, a network.
	Timeout time.Duration
}

// teardown is a run that destroys.
type teardown struct {
	*run
	DestroyRequest
	claim     string
	leftovers []cloud.Leftover
	inside    *rest.Config // set if Kubernetes has load balancers to remove
	// looked is true if the cluster was asked for its leftovers, by this run or an earlier one in this folder.
	looked bool
}

// Destroy deletes the cluster and all that its state made. The state is kept until it is empty.
func (j Job) Destroy(ctx context.Context, request DestroyRequest) (Outcome, error) {
	return j.do(ctx, func(r *run) (Outcome, error) {
		t := &teardown{run: r, DestroyRequest: request}
		t.Timeout = cmp.Or(t.Timeout, 10*time.Minute)
		if err := t.begin(ctx); err != nil {
			return Outcome{}, err
		}
		if t.state.Empty() && len(t.doomed()) == 0 {
			return Outcome{Message: "Nothing to destroy: " + r.Spec.Name + " is not running, and its state is empty." + t.kept()}, nil
		}
		if err := t.agree(ctx); err != nil || t.DryRun {
			return Outcome{Message: "Nothing was changed: this is only the plan.", Changes: true}, err
		}
		if err := t.removeLoadBalancers(ctx); err != nil {
			return Outcome{}, err
		}
		if err := t.destroyAll(ctx); err != nil {
			return Outcome{}, err
		}
		if err := t.finish(ctx); err != nil {
			return Outcome{}, err
		}
		return Outcome{Message: fmt.Sprintf("%s is destroyed.%s\nIts files stay in %s.", r.Spec.Name, t.stillBilling(), r.Spec.Dir()), Changes: true}, nil
	})
}

func (t *teardown) question() event.Question {
	return event.Question{Text: fmt.Sprintf("Destroy %s on %s? This cannot be undone.", t.Spec.Name, t.policy.Title), Expect: t.Spec.Name}
}

func (t *teardown) begin(ctx context.Context) error {
	if err := t.checkLasting(); err != nil && !t.DryRun {
		return err
	}
	if err := t.observe(ctx); err != nil {
		return err
	}
	if err := t.open(ctx); err != nil {
		return err
	}
	if t.claim = claimOf(t.state).id; t.claim != "" && t.Console.Unattended && !t.DryRun {
		if err := t.confirm(ctx, t.question()); err != nil {
			return err
		}
	}
	if t.live != nil {
		t.Spec.Region = t.live.Region
	}
	if err := t.settle(ctx, cloud.Creating, cloud.Updating, cloud.Deleting); err != nil {
		return err
	}
	return t.findLeftovers(ctx)
}

// renderAnyhow needs no pin, and falls back on the files last rendered: a withdrawn version or size never stops a destroy.
func (t *teardown) renderAnyhow(ctx context.Context) error {
	want := cloud.Versions{ControlPlane: t.pin().Kubernetes}
	if t.live != nil {
		want.ControlPlane = t.live.Version
	} else if offer, err := t.offer(ctx); err == nil {
		want.ControlPlane = slices.MaxFunc(offer.Versions, func(a, b versions.Offered) int { return a.Version.Compare(b.Version) }).Version
	}
	err := t.session.Complete(ctx, t.Spec, t.live)
	if err == nil {
		err = t.render(ctx, t.live, want)
	}
	if _, missing := os.Stat(t.terraformPath(variablesFile)); err != nil && missing == nil {
		t.Console.Say(event.Log, "using the variables last rendered: %v", err)
		t.values = nil
		return nil
	}
	return unanswered(err)
}

// adopt puts into the state what a broken run made and did not record. It reports whether there was any.
func (t *teardown) adopt(ctx context.Context) (bool, error) {
	found, err := t.session.Resources(ctx, t.Spec, t.live, t.claim)
	if err != nil {
		return false, unanswered(err)
	}
	adopted := false
	for _, resource := range found {
		saved, listed := t.state.Find(resource.Address)
		superseded := listed && resource.Address == t.info.ClusterAddress() && t.live != nil && saved.Text("id") != t.live.StateID
		if listed && !superseded {
			continue
		}
		if t.DryRun {
			t.note("%s is not in the state but carries its claim, so it would go too.", resource.Address)
			continue
		}
		if err := cmp.Or(t.checkImportable(ctx, resource), t.init(ctx)); err != nil {
			return adopted, err
		}
		t.note("%s is not in the state but carries its claim, so it goes too.", resource.Address)
		err := t.writeState(ctx, func() error {
			if superseded {
				if err := t.tf.Forget(ctx, resource.Address); err != nil {
					return err
				}
			}
			return t.tf.Import(ctx, resource.Address, resource.ImportID)
		})
		if err != nil && !tfexec.Mentions(err, "non-existent remote object") { // a list can trail a deletion
			return adopted, err
		}
		adopted = adopted || err == nil
	}
	return adopted, nil
}

// plan saves a plan that destroys everything but the claim: only by that can a later run know what is left.
func (t *teardown) plan(ctx context.Context) (proposal, error) {
	if !t.DryRun {
		if err := t.setDeletionLock(ctx, false); err != nil {
			return proposal{}, err
		}
	}
	targets := t.targets()
	if len(targets) == 0 {
		return proposal{Plan: &tfexec.Plan{}}, nil
	}
	return t.savePlan(ctx, targets...)
}

func (t *teardown) targets() []string {
	var addresses []string
	for _, instance := range t.state.Instances {
		if instance.Address != claimAddress {
			addresses = append(addresses, strings.TrimSuffix(instance.Address, tfexec.DeposedSuffix))
		}
	}
	return addresses
}

// agree lists all that goes, and asks.
func (t *teardown) agree(ctx context.Context) error {
	if !t.state.Empty() {
		if err := t.renderAnyhow(ctx); err != nil {
			return err
		}
		if _, err := t.adopt(ctx); err != nil {
			return err
		}
	}
	p, err := t.plan(ctx)
	if err != nil {
		return err
	}
	if t.live == nil && p.does(t.info.ClusterAddress(), event.Delete) {
		return t.renamed()
	}
	t.show("Destroy "+t.Spec.Name, slices.Concat(t.loadBalancersInside(ctx), p.changes(), t.doomed()))
	t.noteKept()
	if t.DryRun {
		return nil
	}
	if err := t.confirm(ctx, t.question()); err != nil {
		return err
	}
	// Load balancers go before Terraform takes its lock, and the question may have stood open for long.
	if t.inside != nil || slices.ContainsFunc(t.leftovers, isLoadBalancer) {
		if err := t.checkIdle(ctx, t.state); err != nil {
			return err
		}
	}
	return t.rememberLeftovers()
}

// destroyAll goes on until nothing carries the claim. A lost answer can make a provider create a thing twice, and the
// twin shows only once the first is gone.
func (t *teardown) destroyAll(ctx context.Context) error {
	deadline := time.Now().Add(t.Timeout)
	for pause := time.Second; ; pause = min(2*pause, 30*time.Second) {
		var failure error
		if len(t.targets()) > 0 { // even an empty plan drops what it found to be gone already
			failure = t.applySaved(ctx, "Destroy")
		}
		if failure != nil {
			if pause == time.Second { // the wait starts at the first refusal, however long the cluster took to go
				deadline = time.Now().Add(t.Timeout)
			}
			if !tfexec.Mentions(failure, t.info.DestroyRetries...) || time.Now().After(deadline) {
				return failure
			}
			t.note("%s still counts something as in use. Trying again in %s.", t.policy.Title, pause)
			if err := poll.Sleep(ctx, pause); err != nil {
				return err
			}
		}
		if err := t.awaitGone(ctx); err != nil {
			return err
		}
		adopted, err := t.adopt(ctx)
		if err != nil || failure == nil && !adopted {
			return err
		}
		p, err := t.plan(ctx)
		if err != nil {
			return err
		}
		if failure == nil && !p.Pending { // the cloud still lists what the provider calls gone
			return t.applySaved(ctx, "Destroy")
		}
	}
}

// awaitGone waits for a cluster that Terraform has deleted. Then t.live is nil, or a twin that carries the claim.
func (t *teardown) awaitGone(ctx context.Context) error {
	deleted := t.live
	if _, listed := t.state.Find(t.info.ClusterAddress()); listed || deleted == nil {
		return nil
	}
	return t.await(ctx, t.Spec.Name+" to be gone", func() (bool, error) { return t.live == nil || t.live.ID != deleted.ID, nil })
}

// finish deletes what outlived the cluster, and last of all the claim.
func (t *teardown) finish(ctx context.Context) error {
	if err := t.deleteLeftovers(ctx, t.goes); err != nil {
		return err
	}
	if t.state.Empty() {
		return nil
	}
	if left := t.targets(); len(left) > 0 || t.live != nil {
		return fault.Invalid("not all of %s is gone, so its state is kept: %s", t.Spec.Name, cmp.Or(strings.Join(left, ", "), "the cluster is still listed")).
			Fix("Run the command again.")
	}
	emptied, err := t.state.Emptied()
	if err != nil {
		return err
	}
	if err := t.putState(ctx, emptied); err != nil {
		return err
	}
	return cmp.Or(t.dropBackup(t.claim), os.RemoveAll(filepath.Join(t.Spec.Dir(), kubeconfigFile)))
}
