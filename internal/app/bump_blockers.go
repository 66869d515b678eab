package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kfctl/kfctl/internal/audit"
	"github.com/kfctl/kfctl/internal/compat"
	"github.com/kfctl/kfctl/internal/finding"
	"github.com/kfctl/kfctl/internal/manifests"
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
		findings = append(findings, slices.DeleteFunc(a.follow(result, move, judge), func(f finding.Finding) bool { return f.Kind == finding.KindTool })...)
		if move.verdict.Severity == finding.SeverityError {
			if len(result.Steps) == 0 {
				result.Steps = []string{"pick another version from kfctl versions list --cloud " + move.Cloud}
			}
			result.Safe = append(result.Safe, fmt.Sprintf("On %s, %s itself is %s.", a.Calendar[move.Cloud].Title, move.To, move.verdict.Status))
		}
	}
	return append(findings, tools...), nil
}

// follow returns the findings along a move. If it is blocked, the result gains its steps and how far it could go.
func (a *App) follow(result *BumpResult, move choice, judge func(versions.Minor) []finding.Finding) []finding.Finding {
	title := a.Calendar[move.Cloud].Title
	route := compat.PlanRoute(title, move.From.Minor, move.To.Minor, judge)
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

// bumpScanned adds to the scan's own blockers the add-ons in versions.yaml, if there is one, and the folder's manifests.
func (a *App) bumpScanned(ctx context.Context, request BumpRequest) (*BumpResult, error) {
	result, err := a.BumpIn(ctx, request)
	if err != nil || len(result.Edits) == 0 {
		return result, err
	}
	file, err := a.PinsOrEmpty()
	if err != nil {
		return nil, err
	}
	table, err := loadTable(file)
	if err != nil {
		return nil, err
	}
	survey, err := manifests.Check(ctx, table.APIs(), []string{request.In}, nil)
	if err != nil {
		return nil, err
	}
	if len(survey.Unread) > 0 {
		result.Report.Notes = append(result.Report.Notes,
			fmt.Sprintf("Could not check the APIs in %s; kfctl manifests check -f %s says why.", counted(len(survey.Unread), "manifest"), request.In))
	}
	scanned := finding.AtLeast(result.Report.Findings, finding.SeverityError)
	var targets []compat.Target
	for _, move := range distinctMoves(result.Moves) {
		// What was gone before this move is in no cluster that the pin feeds.
		uses := slices.DeleteFunc(slices.Clone(survey.Uses), func(use compat.Use) bool { return table.APIs().Removed(use, move.From.Minor) })
		inventory := compat.Inventory{Addons: declared(file, file.Addons), Uses: uses}
		target := a.pinTarget(versions.Pin{Cloud: move.Cloud, Kubernetes: move.To, Channel: versions.NoChannel})
		targets = append(targets, target)
		judge := func(minor versions.Minor) []finding.Finding {
			target.Minor = minor
			return append(table.Judge(inventory, target), slices.DeleteFunc(slices.Clone(scanned), func(f finding.Finding) bool {
				return f.Cloud != move.Cloud || minor != move.To.Minor
			})...)
		}
		result.Report.Findings = append(result.Report.Findings, a.follow(result, choice{Move: move}, judge)...)
	}
	result.Report.Findings = append(distinct(result.Report.Findings), table.Tools(declared(file, file.Tools), targets)...)
	return result, nil
}

// distinctMoves has one move for each cloud and pair of minors, the oldest first.
func distinctMoves(moves []Move) []Move {
	order := func(x, y Move) int {
		return cmp.Or(cmp.Compare(x.Cloud, y.Cloud), x.From.Minor.Compare(y.From.Minor), x.To.Minor.Compare(y.To.Minor))
	}
	moves = slices.DeleteFunc(slices.Clone(moves), func(move Move) bool { return !move.From.Minor.Before(move.To.Minor) })
	slices.SortFunc(moves, order)
	return slices.CompactFunc(moves, func(x, y Move) bool { return order(x, y) == 0 })
}

func distinct(findings []finding.Finding) []finding.Finding {
	seen := map[string]bool{}
	return slices.DeleteFunc(findings, func(f finding.Finding) bool {
		key := fmt.Sprintf("%q %q %q %d %q", f.Cloud, f.Subject, f.File, f.Line, f.Message)
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}
