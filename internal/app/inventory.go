package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/kfctl/kfctl/internal/audit"
	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/cluster"
	"github.com/kfctl/kfctl/internal/compat"
	"github.com/kfctl/kfctl/internal/kube"
	"github.com/kfctl/kfctl/internal/manifests"
)

// gap is a chart, or a part of a running cluster, that could not be read.
type gap struct {
	problem string
	outage  bool
}

// inventory gathers what a cluster's bootstrap would put in it and, if it runs, what it holds.
func (a *App) inventory(ctx context.Context, auditor *audit.Auditor, apis *compat.APIs, c audit.Cluster) (compat.Inventory, []gap) {
	var gaps []gap
	inventory, unfetched := manifests.CheckBootstrap(ctx, apis, c.Spec, !a.Offline)
	for _, err := range unfetched {
		if a.Offline && errors.Is(err, fs.ErrNotExist) {
			err = errors.New("a chart is not in the cache, and --offline downloads none")
		}
		gaps = append(gaps, gap{problem: fmt.Sprintf("the bootstrap of %s: %s", c.Name, audit.OneLine(err))})
	}
	if c.Live != nil && c.Live.Health != cloud.Creating && c.Live.Health != cloud.Failed && c.Live.Health != cloud.Deleting {
		live, err := liveInventory(ctx, auditor, apis, c)
		if inventory.Add(live); err != nil {
			gaps = append(gaps, gap{fmt.Sprintf("the add-ons and APIs in use in %s: %s", c.Name, audit.OneLine(kube.Explain(err))), cluster.IsOutage(err)})
		}
	}
	for i := range inventory.Addons {
		inventory.Addons[i].Cluster = c.Name
	}
	for i := range inventory.Uses {
		inventory.Uses[i].Cluster = c.Name
	}
	return inventory, gaps
}

// notedInventory leaves the gaps in the auditor's report. Many clusters admit only their own network, so only an
// outage or --require-live makes one a failure.
func (a *App) notedInventory(ctx context.Context, auditor *audit.Auditor, apis *compat.APIs, c audit.Cluster) compat.Inventory {
	inventory, gaps := a.inventory(ctx, auditor, apis, c)
	for _, gap := range gaps {
		if gap.outage || a.RequireLive {
			auditor.Unchecked("%s", gap.problem)
		} else {
			auditor.Note("Could not check %s", gap.problem)
		}
	}
	return inventory
}

func liveInventory(ctx context.Context, auditor *audit.Auditor, apis *compat.APIs, c audit.Cluster) (compat.Inventory, error) {
	session, err := auditor.Session(ctx, c.Cloud)
	if err != nil {
		return compat.Inventory{}, err
	}
	config, err := cluster.Connect(ctx, session, c.Live)
	if err != nil {
		return compat.Inventory{}, err
	}
	return compat.Live(ctx, config, apis, manifests.Uses)
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
