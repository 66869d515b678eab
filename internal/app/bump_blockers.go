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
	table, err := loadTable(file)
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
	inside := audit.Each(clusters, func(c audit.Cluster) compat.Inventory {
		return a.inventory(ctx, auditor, table, c, a.noteUnread(auditor))
	})
	tools := table.Tools(declared(file, file.Tools), a.targets(after, nil))
	var findings []finding.Finding
	for _, move := range moves {
		inventory := compat.Inventory{Addons: declared(file, file.Addons)}
		for i, c := range clusters {
			if c.Cloud == move.Cloud {
				inventory.Add(inside[i])
			}
		}
		target := a.pinTarget(move.pin)
		judge := func(minor versions.Minor) []finding.Finding {
			target.Minor = minor
			broken := finding.AtLeast(table.Tools(declared(file, file.Tools), []compat.Target{target}), finding.SeverityError)
			return append(table.Judge(inventory, target), broken...)
		}
		route := compat.PlanRoute(a.Calendar[move.Cloud].Title, move.From.Minor, move.To.Minor, judge)
		findings = append(findings, slices.DeleteFunc(route.Findings, func(f finding.Finding) bool { return f.Kind == finding.KindTool })...)
		result.follow(route, a.Calendar[move.Cloud].Title, move.Move, judge, fmt.Sprintf("kfctl versions bump %s --to %s", move.Cloud, route.Safe), move.offered)
		if move.verdict.Severity == finding.SeverityError {
			result.Steps = append(result.Steps, fmt.Sprintf("pick a version other than %s, which is %s on %s", move.To, move.verdict.Status, a.Calendar[move.Cloud].Title))
		}
	}
	return append(findings, tools...), nil
}

// follow takes in a blocked route's steps, and says how far the pin could go without them.
func (r *BumpResult) follow(route compat.Route, title string, move Move, judge func(versions.Minor) []finding.Finding, command string, offered []versions.Candidate) {
	if len(route.Steps) == 0 {
		return
	}
	for _, step := range route.Steps {
		if !slices.Contains(r.Steps, step) {
			r.Steps = append(r.Steps, step)
		}
	}
	safe := fmt.Sprintf("The furthest safe version on %s is %s", title, route.Safe)
	switch {
	case len(finding.AtLeast(judge(route.Safe), finding.SeverityError)) > 0:
		safe = fmt.Sprintf("No version on %s is safe as things are, not even %s.", title, route.Safe)
	case route.Safe == move.From.Minor:
		safe += ", where the pin is now."
	case slices.ContainsFunc(offered, func(c versions.Candidate) bool {
		return c.Minor == route.Safe && c.Verdict.Severity != finding.SeverityError
	}):
		safe += ": " + command
	default:
		safe += ", but it is no longer offered with standard support."
	}
	r.Safe = append(r.Safe, safe)
}

func (a *App) bumpScanned(ctx context.Context, request BumpRequest) (*BumpResult, error) {
	return &BumpResult{}, nil
}
