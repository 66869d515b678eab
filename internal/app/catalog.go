package app

import (
	"context"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/versions"
)

// Catalog is the regions and sizes that a cloud offers for a new cluster.
func (a *App) Catalog(ctx context.Context, name string, scope cloud.Scope) (cloud.Catalog, error) {
	policy, bad := a.Calendar.Cloud(name)
	if bad != nil {
		return cloud.Catalog{}, bad
	}
	session, err := a.Auditor(versions.Empty()).Session(ctx, policy.Name)
	if err != nil {
		return cloud.Catalog{}, err
	}
	return session.Catalog(ctx, scope)
}
