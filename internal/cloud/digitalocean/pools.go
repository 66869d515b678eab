package digitalocean

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/digitalocean/godo"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/spec"
)

// first is the first item that matches, or nil.
func first[T any](items []*T, matches func(*T) bool) *T {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i]
	}
	return nil
}

func sizeSuffix(size string) string { return "-" + cloud.Fingerprint(size) }

// nameOf is a live pool's name in cluster.yaml.
func nameOf(pool *godo.KubernetesNodePool) string {
	return strings.TrimSuffix(pool.Name, sizeSuffix(pool.Size))
}

// isPool reports whether the live pool is the one that cluster.yaml describes, or can be made so in place.
func isPool(live *godo.KubernetesNodePool, pool spec.Pool) bool {
	return live != nil && live.Size == pool.Size && (live.Name == pool.Name || nameOf(live) == pool.Name)
}

func (c *cluster) pool(pool spec.Pool) *godo.KubernetesNodePool {
	if inline := c.inline(); isPool(inline, pool) {
		return inline
	}
	return first(c.NodePools, func(live *godo.KubernetesNodePool) bool { return isPool(live, pool) })
}

// inline is the pool that the provider holds inside the cluster's own resource, or nil once that is retired.
// Someone else's import can tag a pool that has a resource of its own in this state, and that must stay rendered.
func (c *cluster) inline() *godo.KubernetesNodePool {
	return first(c.NodePools, func(live *godo.KubernetesNodePool) bool {
		return hasInlineTag(live) && (c.savedID == nil || c.savedID(poolAddress(live.Name)) != live.ID)
	})
}

func hasInlineTag(live *godo.KubernetesNodePool) bool { return slices.Contains(live.Tags, inlineTag) }

// liveName is the pool's name on DigitalOcean. A replacement comes up beside the old pool, so it needs its own.
func (c *cluster) liveName(pool spec.Pool) string {
	if live := c.pool(pool); live != nil {
		return live.Name
	}
	if slices.ContainsFunc(c.NodePools, func(live *godo.KubernetesNodePool) bool { return live.Name == pool.Name }) {
		return pool.Name + sizeSuffix(pool.Size)
	}
	return pool.Name
}

// outgoing lists the pools that cluster.yaml has moved on from and that kfctl, not Terraform, deletes: the inline
// pool, and any pool whose size has changed. Terraform's create_before_destroy cannot resume from a failed poll.
func (c *cluster) outgoing(pools []spec.Pool) []*godo.KubernetesNodePool {
	return slices.DeleteFunc(slices.Clone(c.NodePools), func(live *godo.KubernetesNodePool) bool {
		kept := slices.ContainsFunc(pools, func(pool spec.Pool) bool { return isPool(live, pool) })
		resized := claimIn(live.Tags...) != "" && poolNamed(pools, nameOf(live)).Name != ""
		return kept || !resized && live != c.inline()
	})
}

// poolNamed is the zero pool if there is none.
func poolNamed(pools []spec.Pool, name string) spec.Pool {
	if i := slices.IndexFunc(pools, func(pool spec.Pool) bool { return strings.EqualFold(pool.Name, name) }); i >= 0 {
		return pools[i]
	}
	return spec.Pool{}
}

func leastNodes(pool spec.Pool) int { return *cmp.Or(pool.Count, pool.Min) }

// founder is the pool that a new cluster is created with, which must have a node.
func founder(c *spec.Cluster) (spec.Pool, bool) {
	able := slices.DeleteFunc(slices.Clone(c.Pools), func(pool spec.Pool) bool { return leastNodes(pool) == 0 })
	if len(able) == 0 {
		return spec.Pool{}, false
	}
	if named := poolNamed(able, settingsOf(c).InlinePool); named.Name != "" {
		return named, true
	}
	return able[0], true
}

// describePool is the live pool as cluster.yaml would have it.
func describePool(live *godo.KubernetesNodePool) spec.Pool {
	pool := spec.Pool{Name: nameOf(live), Size: live.Size, Count: new(live.Count), Labels: maps.Clone(live.Labels), Tags: splitTags(live.Tags)}
	if live.AutoScale {
		pool.Count, pool.Min, pool.Max = nil, new(live.MinNodes), new(live.MaxNodes)
	}
	for _, taint := range live.Taints {
		pool.Taints = append(pool.Taints, spec.Taint(taint))
	}
	return pool
}

func (c *cluster) describePools() []spec.Pool {
	var pools []spec.Pool
	uses := map[string]int{}
	for _, live := range c.NodePools {
		uses[nameOf(live)]++
	}
	for _, live := range c.NodePools {
		pool := describePool(live)
		if uses[pool.Name] > 1 { // half-way through a replacement
			pool.Name = live.Name
		}
		pools = append(pools, pool)
	}
	return pools
}

// poolValues is a pool as the template takes it.
type poolValues struct {
	Name   string            `json:"name,omitempty"` // only for the inline pool
	Size   string            `json:"size"`
	Count  *int              `json:"node_count"`
	Min    *int              `json:"min_nodes"`
	Max    *int              `json:"max_nodes"`
	Labels map[string]string `json:"labels"`
	Tags   []string          `json:"tags"`
	Taints []taint           `json:"taints"`
}

type taint struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Effect string `json:"effect"`
}

func valuesOf(pool spec.Pool) poolValues {
	values := poolValues{
		Size: pool.Size, Count: pool.Count, Min: pool.Min, Max: pool.Max,
		Labels: cloud.Merged(pool.Labels), Tags: joinTags(pool.Tags), Taints: []taint{},
	}
	for _, t := range pool.Taints {
		values.Taints = append(values.Taints, taint(t))
	}
	return values
}
