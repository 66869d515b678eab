package app

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/kfctl/kfctl/internal/audit"
	"github.com/kfctl/kfctl/internal/compat"
	"github.com/kfctl/kfctl/internal/finding"
	"github.com/kfctl/kfctl/internal/versions"
)

// components are the add-ons and tools that versions.yaml lists, with the table that judges them.
type components struct {
	*compat.Table
	addons, tools []compat.Component
}

func loadComponents(file *versions.File) (components, error) {
	declared := func(written []versions.Component) []compat.Component {
		listed := make([]compat.Component, len(written))
		for i, c := range written {
			listed[i] = compat.Component{Name: c.Name, Version: c.Version.Text, Place: compat.Place{File: file.Path, Line: c.Line}}
		}
		return listed
	}
	table, err := compat.Load(filepath.ToSlash(filepath.Join(filepath.Dir(file.Path), compat.FileName)))
	return components{table, declared(file.Addons), declared(file.Tools)}, err
}

// judgeAll judges an inventory, and all that is listed, against one target.
func (c components) judgeAll(inventory compat.Inventory, target compat.Target) []finding.Finding {
	return slices.Concat(c.Addons(c.addons, target), c.Judge(inventory, target), c.Tools(c.tools, []compat.Target{target}))
}

// pinTarget is a pin as something to judge against.
func (a *App) pinTarget(pin versions.Pin) compat.Target {
	policy := a.Calendar[pin.Cloud]
	target := compat.Target{Cloud: pin.Cloud, Minor: pin.Kubernetes.Minor, Label: "the " + policy.Title + " pin"}
	// The extended channel, like none at all, leaves a cluster on its minor until support ends.
	if channel := policy.Channel(pin.Channel); channel != versions.NoChannel && channel != policy.ExtendedChannel {
		target.Channel = channel
	}
	return target
}

// clusterTarget is what a cluster runs or, if that is not known, what it would be created with.
func (a *App) clusterTarget(c audit.Cluster) compat.Target {
	pin := c.Pin
	pin.Cloud = c.Cloud
	if c.Live != nil {
		pin.Kubernetes, pin.Channel = c.Live.Version, cmp.Or(c.Live.Channel, pin.Channel)
	}
	target := a.pinTarget(pin)
	target.Label = "cluster " + c.Name
	return target
}

// targets are the pins, and the clusters that have a folder here.
func (a *App) targets(pins []versions.Pin, clusters []audit.Cluster) []compat.Target {
	var targets []compat.Target
	for _, pin := range pins {
		targets = append(targets, a.pinTarget(pin))
	}
	for _, c := range clusters {
		if target := a.clusterTarget(c); c.Spec != nil && !target.Minor.IsZero() {
			targets = append(targets, target)
		}
	}
	return targets
}

// componentFindings judges add-ons and tools against the pins and clusters, and what is in each cluster against it.
func (a *App) componentFindings(ctx context.Context, auditor *audit.Auditor, file *versions.File, pins []versions.Pin, clusters []audit.Cluster) ([]finding.Finding, error) {
	table, err := loadComponents(file)
	if err != nil {
		return nil, err
	}
	targets := a.targets(pins, clusters)
	var findings []finding.Finding
	judged := map[compat.Target]bool{}
	for _, target := range targets {
		if target.Label = ""; !judged[target] {
			judged[target], findings = true, append(findings, table.Addons(table.addons, target)...)
		}
	}
	inside := audit.Each(clusters, func(c audit.Cluster) []finding.Finding {
		target := a.clusterTarget(c)
		if c.Spec == nil || target.Minor.IsZero() {
			return nil
		}
		// A pin that is ahead is where the next upgrade goes.
		if target.Minor.Before(c.Pin.Kubernetes.Minor) {
			target.Minor = c.Pin.Kubernetes.Minor
		}
		return table.Judge(a.notedInventory(ctx, auditor, table.APIs(), c), target)
	})
	return slices.Concat(findings, slices.Concat(inside...), table.Tools(table.tools, targets)), nil
}

// programFindings judges the programs on PATH against each pin and cluster. None is worse than a warning.
func (a *App) programFindings(ctx context.Context, file *versions.File, clusters []audit.Cluster) []finding.Finding {
	table, err := loadComponents(file)
	if err != nil {
		a.Log.Warn().Msgf("The programs on PATH were not checked: %s", err)
		return nil
	}
	findings := table.Tools(compat.OnPath(ctx), a.targets(file.Pins, clusters))
	for i := range findings {
		if findings[i].Severity == finding.SeverityError {
			findings[i].Severity = finding.SeverityWarning
		}
	}
	return findings
}
