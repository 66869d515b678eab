package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/kfctl/kfctl/internal/audit"
	"github.com/kfctl/kfctl/internal/compat"
	"github.com/kfctl/kfctl/internal/finding"
	"github.com/kfctl/kfctl/internal/versions"
)

// obstacles judges add-ons, tools and the clusters that follow each pin against its move, and fills in the result's
// Steps and Safe.
func (a *App) obstacles(ctx context.Context, auditor *audit.Auditor, file *versions.File, moves []choice, result *BumpResult) ([]finding.Finding, error) {
	table, err := loadComponents(file)
	if err != nil {
		return nil, err
	}
	var clouds []string
	after := slices.Clone(file.Pins)
	for _, move := range moves {
		clouds = append(clouds, move.Cloud)
		after[slices.IndexFunc(after, func(pin versions.Pin) bool { return pin.Cloud == move.Cloud })].Kubernetes = move.To
	}
	specs, err := a.Specs(file, clouds)
	if err != nil {
		return nil, err
	}
	clusters := slices.DeleteFunc(auditor.Clusters(ctx, file, specs, nil), func(c audit.Cluster) bool { return c.Held })
	inside := audit.Each(clusters, func(c audit.Cluster) compat.Inventory { return a.notedInventory(ctx, auditor, table.APIs(), c) })
	var findings []finding.Finding
	for _, move := range moves {
		var inventory compat.Inventory
		for i, c := range clusters {
			if c.Cloud == move.Cloud {
				inventory.Add(inside[i])
			}
		}
		findings = append(findings, a.follow(result, table, move, inventory, nil)...)
		if move.verdict.Severity == finding.SeverityError {
			if len(result.Steps) == 0 {
				result.Steps = []string{"pick another version from kfctl versions list --cloud " + move.Cloud}
			}
			result.Safe = append(result.Safe, fmt.Sprintf("On %s, %s itself is %s.", a.Calendar[move.Cloud].Title, move.To, move.verdict.Status))
		}
	}
	return append(findings, table.Tools(table.tools, a.targets(after, nil))...), nil
}

// follow returns the findings along a move; atEnd are those known only for its end. If it is blocked, the result gains
// its steps and how far it could go. A broken tool blocks it too, but is left out: tools are reported against all pins.
func (a *App) follow(result *BumpResult, table components, move choice, inventory compat.Inventory, atEnd []finding.Finding) []finding.Finding {
	title, target := a.Calendar[move.Cloud].Title, a.pinTarget(move.pin)
	judge := func(minor versions.Minor) []finding.Finding {
		if target.Minor = minor; minor != move.To.Minor {
			return table.judgeAll(inventory, target)
		}
		return append(table.judgeAll(inventory, target), atEnd...)
	}
	route := compat.PlanRoute(title, move.From.Minor, move.To.Minor, judge)
	route.Findings = slices.DeleteFunc(route.Findings, func(f finding.Finding) bool { return f.Kind == finding.KindTool })
	if len(route.Steps) == 0 {
		return route.Findings
	}
	for _, step := range route.Steps {
		if !slices.Contains(result.Steps, step) {
			result.Steps = append(result.Steps, step)
		}
	}
	isSound := func(c versions.Candidate) bool {
		return c.Minor == route.Safe && c.Verdict.Severity != finding.SeverityError
	}
	safe := fmt.Sprintf("The furthest safe version on %s is %s", title, route.Safe)
	switch {
	case len(finding.AtLeast(judge(route.Safe), finding.SeverityError)) > 0:
		safe = fmt.Sprintf("No version on %s is safe as things are, not even %s.", title, route.Safe)
	case route.Safe == move.From.Minor:
		safe += ", where the pin is now."
	case slices.ContainsFunc(move.offered, isSound):
		safe += fmt.Sprintf(": kfctl versions bump %s --to %s", move.Cloud, route.Safe)
	default:
		safe += ", but it is no longer offered with standard support."
	}
	result.Safe = append(result.Safe, safe)
	return route.Findings
}
