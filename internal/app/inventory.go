package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/kfctl/kfctl/internal/audit"
	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/cluster"
	"github.com/kfctl/kfctl/internal/compat"
	"github.com/kfctl/kfctl/internal/kube"
	"github.com/kfctl/kfctl/internal/manifests"
)

// inventory gathers what a cluster's bootstrap would put in it and, if it runs, what it holds. Unread is told of each
// chart, or part of a running cluster, that could not be read.
func (a *App) inventory(ctx context.Context, auditor *audit.Auditor, table *compat.Table, c audit.Cluster, unread func(problem string)) compat.Inventory {
	inventory, charts := manifests.CheckBootstrap(ctx, table.APIs(), c.Spec, !a.Offline)
	for _, err := range charts {
		if a.Offline && errors.Is(err, fs.ErrNotExist) {
			err = errors.New("a chart is not in the cache, and --offline downloads none")
		}
		unread(fmt.Sprintf("the bootstrap of %s: %s", c.Name, oneLine(err)))
	}
	if c.Live != nil && c.Live.Health != cloud.Creating && c.Live.Health != cloud.Failed && c.Live.Health != cloud.Deleting {
		live, err := liveInventory(ctx, auditor, table, c)
		if inventory.Add(live); err != nil {
			unread(fmt.Sprintf("the add-ons and APIs in use in %s: %s", c.Name, oneLine(kube.Explain(err))))
		}
	}
	for i := range inventory.Addons {
		inventory.Addons[i].Cluster = c.Name
	}
	for i := range inventory.Uses {
		inventory.Uses[i].Cluster = c.Name
	}
	return inventory
}

func liveInventory(ctx context.Context, auditor *audit.Auditor, table *compat.Table, c audit.Cluster) (compat.Inventory, error) {
	session, err := auditor.Session(ctx, c.Cloud)
	if err != nil {
		return compat.Inventory{}, err
	}
	config, err := cluster.Connect(ctx, session, c.Live)
	if err != nil {
		return compat.Inventory{}, err
	}
	return compat.Live(ctx, config, table.APIs(), manifests.Uses)
}

// noteUnread makes a cluster that cannot be read a failure only under --require-live: many admit only their own network.
func (a *App) noteUnread(auditor *audit.Auditor) func(string) {
	return func(problem string) {
		if a.RequireLive {
			auditor.Unchecked("%s", problem)
		} else {
			auditor.Note("Could not check %s", problem)
		}
	}
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func oneLine(err error) string { return strings.ReplaceAll(err.Error(), "\n", ". ") }
