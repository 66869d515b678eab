package app

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"slices"

	"github.com/kfctl/kfctl/internal/audit"
	"github.com/kfctl/kfctl/internal/compat"
	"github.com/kfctl/kfctl/internal/finding"
	"github.com/kfctl/kfctl/internal/manifests"
	"github.com/kfctl/kfctl/internal/versions"
)

func loadTable(file *versions.File) (*compat.Table, error) {
	return compat.Load(filepath.ToSlash(filepath.Join(filepath.Dir(file.Path), compat.FileName)))
}

func declared(file *versions.File, components []versions.Component) []compat.Component {
	listed := make([]compat.Component, len(components))
	for i, c := range components {
		listed[i] = compat.Component{Name: c.Name, Version: c.Version.Text, Place: compat.Place{File: file.Path, Line: c.Line}}
	}
	return listed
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
	table, err := loadTable(file)
	if err != nil {
		return nil, err
	}
	targets := a.targets(pins, clusters)
	var findings []finding.Finding
	judged := map[compat.Target]bool{}
	for _, target := range targets {
		if target.Label = ""; !judged[target] {
			judged[target], findings = true, append(findings, table.Addons(declared(file, file.Addons), target)...)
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
		return table.Judge(a.inventory(ctx, auditor, table, c, a.noteUnread(auditor)), target)
	})
	return slices.Concat(findings, slices.Concat(inside...), table.Tools(declared(file, file.Tools), targets)), nil
}

// suitingAddons narrows a listing to the minors that suit the file's add-ons best: sound ones that they are made for,
// else those on which none is broken, else all.
func (a *App) suitingAddons(file *versions.File, listing audit.Listing) ([]versions.Candidate, error) {
	table, err := loadTable(file)
	if err != nil {
		return nil, err
	}
	target := a.pinTarget(listing.Pin)
	count := func(c versions.Candidate, status finding.Status) int {
		target.Minor = c.Minor
		return len(slices.DeleteFunc(table.Addons(declared(file, file.Addons), target), func(f finding.Finding) bool { return f.Status != status }))
	}
	fewest := func(candidates []versions.Candidate, cost func(versions.Candidate) int) []versions.Candidate {
		if len(candidates) == 0 {
			return nil
		}
		least := cost(slices.MinFunc(candidates, func(x, y versions.Candidate) int { return cost(x) - cost(y) }))
		return slices.DeleteFunc(slices.Clone(candidates), func(c versions.Candidate) bool { return cost(c) > least })
	}
	candidates := fewest(listing.Minors, func(c versions.Candidate) int { return count(c, finding.StatusBroken) })
	// Running out of support is worse than being untested.
	candidates = fewest(candidates, func(c versions.Candidate) int { return c.Verdict.Severity.Rank() })
	return fewest(candidates, func(c versions.Candidate) int { return count(c, finding.StatusOutOfRange) }), nil
}

// programFindings judges the programs on PATH against each pin and cluster. None is worse than a warning.
func (a *App) programFindings(ctx context.Context, file *versions.File, clusters []audit.Cluster) []finding.Finding {
	table, err := loadTable(file)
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

// upgradeRoute judges a cluster's add-ons, APIs and tools against an upgrade's target, and says what to do first. An
// error blocks it. Readiness is the cloud's own findings on the next hop.
func (a *App) upgradeRoute(
	ctx context.Context, auditor *audit.Auditor, file *versions.File, c audit.Cluster, to versions.Minor, readiness []finding.Finding,
) (compat.Route, error) {
	table, err := loadTable(file)
	if err != nil {
		return compat.Route{}, err
	}
	inventory := compat.Inventory{Addons: declared(file, file.Addons)}
	var unread []finding.Finding
	inventory.Add(a.inventory(ctx, auditor, table, c, func(problem string) {
		f := finding.Finding{Kind: finding.KindAPI, Cloud: c.Cloud, Subject: c.Name}
		unread = append(unread, f.With(finding.StatusUnknown, "could not check "+problem))
	}))
	target := a.clusterTarget(c)
	route := compat.PlanRoute(a.Calendar[c.Cloud].Title, target.Minor, to, func(minor versions.Minor) []finding.Finding {
		target.Minor = minor
		return slices.Concat(table.Judge(inventory, target), table.Tools(declared(file, file.Tools), []compat.Target{target}), readiness, unread)
	})
	return route, ctx.Err()
}

// CheckManifests finds deprecated and removed APIs in files, with no cluster. A zero minor stands for the newest pin.
func (a *App) CheckManifests(ctx context.Context, paths []string, stdin io.Reader, to versions.Minor) (finding.Report, error) {
	apis, auditor := compat.LoadAPIs(), a.Auditor(versions.Empty())
	why := ""
	if to.IsZero() {
		file, err := a.PinsOrEmpty()
		if err != nil {
			return finding.Report{}, err
		}
		to, why = apis.Newest, ", the newest that kfctl knows; --to picks another"
		if len(file.Pins) > 0 {
			newest := slices.MaxFunc(file.Pins, func(x, y versions.Pin) int { return x.Kubernetes.Compare(y.Kubernetes) })
			to, why = newest.Kubernetes.Minor, ", the newest pin in "+file.Path
		}
	}
	survey, err := manifests.Check(ctx, apis, paths, stdin)
	if err != nil {
		return finding.Report{}, err
	}
	auditor.Note("Checked %s in %s against Kubernetes %s%s.", counted(survey.Objects, "object"), counted(survey.Files, "file"), to, why)
	if survey.Templates > 0 {
		auditor.Note("In %s, the API depends on the values. To check a chart whole: helm template CHART | kfctl manifests check -f -",
			counted(survey.Templates, "Helm template"))
	}
	if apis.Newest.Before(to) {
		auditor.Note("The table of APIs was made from Kubernetes %s: later removals are known only as far as they were planned then.", apis.Newest)
	}
	return auditor.Report(append(apis.Judge(survey.Uses, compat.Target{Minor: to}), survey.Unread...)), nil
}
