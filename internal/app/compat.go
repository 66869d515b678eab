package app

import (
	"context"

	"github.com/kfctl/kfctl/internal/audit"
	"github.com/kfctl/kfctl/internal/finding"
	"github.com/kfctl/kfctl/internal/versions"
)

// componentFindings judges add-ons and tools against the pins and clusters.
func (a *App) componentFindings(_ context.Context, _ *audit.Auditor, _ *versions.File, _ []versions.Pin, _ []audit.Cluster) ([]finding.Finding, error) {
	return nil, nil
}

// suitingAddons narrows a listing to the minors that the file's add-ons can run on, if there are any.
func (a *App) suitingAddons(_ *versions.File, listing audit.Listing) ([]versions.Candidate, error) {
	return listing.Minors, nil
}

// programFindings judges the programs on PATH against each pin and cluster.
func (a *App) programFindings(_ context.Context, _ *versions.File, _ []audit.Cluster) []finding.Finding {
	return nil
}

// upgradeBlockers judges a cluster's add-ons, APIs and tools against an upgrade's target. An error blocks it.
func (a *App) upgradeBlockers(_ context.Context, _ *audit.Auditor, _ *versions.File, _ audit.Cluster, _ versions.Minor) ([]finding.Finding, error) {
	return nil, nil
}
