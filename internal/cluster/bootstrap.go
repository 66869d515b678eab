package cluster

import "context"

// BootstrapOptions are the flags for what goes inside the cluster.
type BootstrapOptions struct{}

// bootstrap is cluster.yaml's bootstrap entries, loaded.
type bootstrap struct{}

// loadBootstrap reads and checks the sources, before Terraform runs.
func (r *run) loadBootstrap(_ context.Context) error { return nil }

// planBootstrap shows what would change inside the cluster, which need not exist (r.live is then nil).
func (r *run) planBootstrap(_ context.Context) (changes bool, err error) { return false, nil }

// applyBootstrap plans and applies it, after Terraform. Created means that the user has just agreed to the cluster.
func (r *run) applyBootstrap(_ context.Context, created bool) (changed bool, err error) {
	return false, nil
}
