package cloud

import (
	"fmt"
	"slices"

	"github.com/kfctl/kfctl/internal/spec"
)

// PoolBill describes the nodes of the pool with this name. One from the user's own Terraform is not in cluster.yaml.
func PoolBill(c *spec.Cluster, name string, describe func(spec.Pool) string) string {
	if i := slices.IndexFunc(c.Pools, func(pool spec.Pool) bool { return pool.Name == name }); i >= 0 {
		return describe(c.Pools[i])
	}
	return "its nodes"
}

// NodeRange is how many nodes a pool has, as in "3" or "1 to 5".
func NodeRange(pool spec.Pool) string {
	if pool.Autoscaled() {
		return fmt.Sprintf("%d to %d", *pool.Min, *pool.Max)
	}
	return fmt.Sprint(*pool.Count)
}
