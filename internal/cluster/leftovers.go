package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/event"
	"github.com/kfctl/kfctl/internal/kube"
	"github.com/kfctl/kfctl/internal/textfile"
	"github.com/kfctl/kfctl/internal/tfexec"
)

// leftoversFile remembers what Kubernetes made: once the cluster is gone, the cloud no longer says whose it was.
const leftoversFile = "leftovers.json"

func (t *teardown) findLeftovers(ctx context.Context) (err error) {
	if t.live != nil {
		t.looked = true
		t.leftovers, err = t.session.Leftovers(ctx, t.live)
		return unanswered(err)
	}
	var earlier remembered
	if raw, err := os.ReadFile(t.workPath(leftoversFile)); err == nil && json.Unmarshal(raw, &earlier) == nil &&
		earlier.Cluster == t.Spec.Name && earlier.Account == t.account && (t.claim == "" || t.claim == earlier.Claim) {
		t.leftovers, t.looked = earlier.Leftovers, true
	}
	return t.dropGone(ctx)
}

// rememberLeftovers leaves out the load balancers, which go before the cluster does.
func (t *teardown) rememberLeftovers() error {
	if t.live == nil {
		return nil
	}
	kept := slices.DeleteFunc(slices.Clone(t.leftovers), isLoadBalancer)
	return textfile.Write(t.workPath(leftoversFile), encodeJSON(remembered{t.claim, t.Spec.Name, t.account, kept}), textfile.Private)
}

type remembered struct {
	Claim     string           `json:"claim"`
	Cluster   string           `json:"cluster"`
	Account   string           `json:"account"`
	Leftovers []cloud.Leftover `json:"leftovers"`
}

func (t *teardown) dropGone(ctx context.Context) error {
	var left []cloud.Leftover
	for _, leftover := range t.leftovers {
		exists, err := t.session.LeftoverExists(ctx, leftover)
		if err != nil {
			return unanswered(err)
		}
		if exists {
			left = append(left, leftover)
		}
	}
	t.leftovers = left
	return nil
}

func isLoadBalancer(leftover cloud.Leftover) bool { return leftover.Kind == cloud.LoadBalancer }

func (t *teardown) goes(leftover cloud.Leftover) bool {
	return isLoadBalancer(leftover) || t.DeleteVolumes
}

func label(leftover cloud.Leftover) string {
	if leftover.Name == "" || leftover.Name == leftover.ID {
		return fmt.Sprintf("%s %s", leftover.Kind, leftover.ID)
	}
	return fmt.Sprintf("%s %s (%s)", leftover.Kind, leftover.ID, leftover.Name)
}

func deletion(address, reason string) tfexec.Change {
	return tfexec.Change{Change: event.Change{Address: address, Action: event.Delete, Reason: reason}}
}

// doomed lists the leftovers that will be deleted.
func (t *teardown) doomed() []tfexec.Change {
	var changes []tfexec.Change
	for _, leftover := range t.leftovers {
		if t.goes(leftover) {
			changes = append(changes, deletion(label(leftover), "Kubernetes made it"))
		}
	}
	return changes
}

func (t *teardown) noteKept() {
	for _, leftover := range t.leftovers {
		if !t.goes(leftover) {
			t.note("The %s is kept; --delete-volumes deletes it too.", label(leftover))
		}
	}
}

func (t *teardown) stillBilling() string {
	if !t.looked {
		return " The cluster was not there to ask about its volumes and load balancers: look for any in " + t.policy.Title + "'s console."
	}
	return cmp.Or(t.kept(), " Nothing that it made still bills.")
}

func (t *teardown) kept() string {
	if len(t.leftovers) == 0 {
		return ""
	}
	var lines []string
	for _, leftover := range t.leftovers {
		lines = append(lines, "\n  "+label(leftover))
	}
	return " These were kept, and still bill:" + strings.Join(lines, "") + "\nTo delete them: kfctl destroy " + t.Spec.Name + " --delete-volumes"
}

// loadBalancersInside lists the objects whose load balancers their controllers will be asked to remove.
func (t *teardown) loadBalancersInside(ctx context.Context) []tfexec.Change {
	if t.live == nil {
		return nil
	}
	config, err := Connect(ctx, t.session, t.live)
	var names []string
	if err == nil {
		names, err = kube.LoadBalancers(ctx, config)
	}
	if err != nil {
		t.warn("The cluster cannot be reached, so its load balancers will be deleted through %s's API: %s", t.policy.Title, firstLine(err))
	}
	var changes []tfexec.Change
	for _, name := range names {
		t.inside, changes = config, append(changes, deletion(name, "it has a load balancer"))
	}
	return changes
}

// removeLoadBalancers comes first: they would outlive the cluster, and hold on to its network.
func (t *teardown) removeLoadBalancers(ctx context.Context) error {
	if t.inside != nil {
		if err := t.Console.Stage("Remove load balancers from Kubernetes", func() error { return kube.RemoveLoadBalancers(ctx, t.inside, t.Timeout) }); err != nil {
			return err
		}
	}
	return t.deleteLeftovers(ctx, isLoadBalancer)
}

func (t *teardown) deleteLeftovers(ctx context.Context, goes func(cloud.Leftover) bool) error {
	if err := t.dropGone(ctx); err != nil || !slices.ContainsFunc(t.leftovers, goes) {
		return err
	}
	return t.Console.Stage("Delete what Kubernetes made", func() error {
		for _, leftover := range t.leftovers {
			if !goes(leftover) {
				continue
			}
			if err := t.step(label(leftover), event.Delete, func() error { return t.deleteLeftover(ctx, leftover) }); err != nil {
				return err
			}
		}
		t.leftovers = slices.DeleteFunc(t.leftovers, goes)
		return nil
	})
}

// deleteLeftover keeps trying, since a volume stays attached for a while after its node has gone.
func (t *teardown) deleteLeftover(ctx context.Context, leftover cloud.Leftover) error {
	var refusal error
	err := waitFor(ctx, "the "+label(leftover)+" to be deleted", t.Timeout, func() (bool, error) {
		refusal = t.session.DeleteLeftover(ctx, leftover)
		exists, err := t.session.LeftoverExists(ctx, leftover)
		return !exists, err
	})
	if err != nil && refusal != nil {
		return fmt.Errorf("%w\n%w", refusal, err)
	}
	return err
}
