package google

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	pb "cloud.google.com/go/container/apiv1/containerpb"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/spec"
)

var armSize = regexp.MustCompile(`^[a-z]\da-`)

// standardPools leaves out Autopilot's pools, which nobody but GKE may change.
func standardPools(cluster *pb.Cluster) []*pb.NodePool {
	if cluster.GetAutopilot().GetEnabled() {
		return nil
	}
	return cluster.GetNodePools()
}

// managedPools are those that cluster.yaml can hold, one for each name.
func managedPools(cluster *pb.Cluster) []*pb.NodePool {
	seen := map[string]bool{initialPool: true}
	var pools []*pb.NodePool
	for _, pool := range standardPools(cluster) {
		if key := poolKey(pool); !seen[key] && !pool.GetAutoscaling().GetAutoprovisioned() {
			seen[key], pools = true, append(pools, pool)
		}
	}
	return pools
}

// poolsNamed finds a pool by its name in cluster.yaml. There are several after a replacement that was cut short.
func poolsNamed(cluster *pb.Cluster, key string) []*pb.NodePool {
	return slices.DeleteFunc(slices.Clone(standardPools(cluster)), func(pool *pb.NodePool) bool { return poolKey(pool) != key })
}

// currentPool is the pool of this name that the state holds, or else the first. The others are strays.
func currentPool(live *cloud.Live, key string) (current *pb.NodePool, strays []*pb.NodePool) {
	named := poolsNamed(native(live), key)
	if len(named) == 0 {
		return nil, nil
	}
	at := max(0, slices.IndexFunc(named, func(pool *pb.NodePool) bool {
		return live.SavedID != nil && live.SavedID(poolAddress(key)) == poolPath(live, pool)
	}))
	return named[at], slices.Concat(named[:at], named[at+1:])
}

func poolKey(pool *pb.NodePool) string {
	return cmp.Or(pool.GetConfig().GetResourceLabels()[poolLabel], pool.GetName())
}

func madeByKfctl(pool *pb.NodePool) bool {
	return pool.GetConfig().GetResourceLabels()[poolLabel] != ""
}

func poolAccount(pool *pb.NodePool) string {
	return cmp.Or(pool.GetConfig().GetServiceAccount(), defaultAccount)
}

func wantedAccount(c *spec.Cluster, pool spec.Pool) string {
	g := settingsOf(c)
	return cmp.Or(g.Pools[pool.Name].ServiceAccount, g.ServiceAccount, namesOf(c).accountEmail)
}

// poolZones gives a pool with fewer nodes than zones the first of them, as GKE sizes all of a pool's zones alike.
func poolZones(g *Settings, pool spec.Pool) []string {
	if own := g.Pools[pool.Name].Zones; len(own) > 0 {
		return sorted(own)
	}
	zones := sorted(g.Zones)
	if most := *cmp.Or(pool.Count, pool.Max); most > 0 && most < len(zones) {
		return zones[:most]
	}
	return zones
}

func isPlacedAs(running *pb.NodePool, pool spec.Pool, zones []string) bool {
	config := running.GetConfig()
	return config.GetMachineType() == pool.Size && strings.EqualFold(config.GetImageType(), pool.Image) && slices.Equal(sorted(running.GetLocations()), zones)
}

type poolValues struct {
	Name           string            `json:"name"`
	Zones          []string          `json:"zones"`
	MachineType    string            `json:"machine_type"`
	ImageType      string            `json:"image_type"`
	DiskGB         int               `json:"disk_gb"`
	Spot           bool              `json:"spot"`
	ServiceAccount *string           `json:"service_account"`
	Count          *int              `json:"count"`
	InitialCount   *int              `json:"initial_count"`
	Autoscaling    *limitValues      `json:"autoscaling"`
	Labels         map[string]string `json:"labels"`
	ResourceLabels map[string]string `json:"resource_labels"`
	Taints         []taintValues     `json:"taints"`
}

type limitValues struct {
	Min      *int `json:"min"`
	Max      *int `json:"max"`
	TotalMin *int `json:"total_min"`
	TotalMax *int `json:"total_max"`
}

type taintValues struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Effect string `json:"effect"`
}

func valuesOfPool(c *spec.Cluster, i int, live *cloud.Live) (poolValues, error) {
	g, pool := settingsOf(c), c.Pools[i]
	values := poolValues{
		Zones: poolZones(g, pool), MachineType: pool.Size, ImageType: strings.ToUpper(pool.Image), DiskGB: pool.DiskGB, Spot: pool.Spot,
		ServiceAccount: orNull(g.Pools[pool.Name].ServiceAccount), ResourceLabels: cloud.Merged(pool.Tags),
		Taints: []taintValues{},
	}
	if len(pool.Labels) > 0 {
		values.Labels = pool.Labels
	}
	kept, err := keptPool(c, i, live)
	if err != nil {
		return values, err
	}
	if values.Name = kept.GetName(); kept == nil {
		values.Name = freeName(pool.Name, native(live))
	}
	// A new label would recreate the nodes of an adopted pool.
	if kept == nil || madeByKfctl(kept) {
		values.ResourceLabels[poolLabel] = pool.Name
	}
	for _, taint := range nodeTaints(pool.Taints) {
		values.Taints = append(values.Taints, taintValues{Key: taint.GetKey(), Value: taint.GetValue(), Effect: taint.GetEffect().String()})
	}
	zones := len(values.Zones)
	if pool.Autoscaled() {
		values.Autoscaling = limitsOf(pool, zones, kept)
		values.InitialCount = new(min((*pool.Min+zones-1)/zones, *pool.Max/zones))
		return values, nil
	}
	if values.Count = new(*pool.Count / zones); *pool.Count%zones != 0 {
		return values, c.Refusef(poolSetting(i, "count"), "GKE cannot spread the %d nodes of pool %s evenly over %d zones", *pool.Count, pool.Name, zones).
			Fix("Use %d or %d, give it min and max, or set google.pools.%s.zones.", *values.Count*zones, (*values.Count+1)*zones, pool.Name)
	}
	return values, nil
}

// limitsOf keeps an adopted pool's limits per zone for as long as they come to the same totals.
func limitsOf(pool spec.Pool, zones int, kept *pb.NodePool) *limitValues {
	least, most := int(kept.GetAutoscaling().GetMinNodeCount()), int(kept.GetAutoscaling().GetMaxNodeCount())
	if least*zones == *pool.Min && most*zones == *pool.Max {
		return &limitValues{Min: &least, Max: &most}
	}
	return &limitValues{TotalMin: pool.Min, TotalMax: pool.Max}
}

// keptPool is the live pool that stays. It is nil for a new pool, and for one that has to be replaced.
func keptPool(c *spec.Cluster, i int, live *cloud.Live) (*pb.NodePool, error) {
	pool := c.Pools[i]
	current, _ := currentPool(live, pool.Name)
	if current == nil {
		return nil, nil
	}
	fits := current.GetConfig().GetSpot() == pool.Spot && poolAccount(current) == wantedAccount(c, pool) &&
		armSize.MatchString(current.GetConfig().GetMachineType()) == armSize.MatchString(pool.Size)
	switch {
	case !madeByKfctl(current) && !fits:
		return nil, c.Refusef(poolSetting(i, "name"), "a change of spot, service account or processor replaces pool %s, which was adopted "+
			"and may have settings that cluster.yaml does not hold", pool.Name).Fix("Add a pool with another name, then remove this one.")
	case !fits || hasFailed(native(live), current):
		return nil, nil
	}
	return current, nil
}

// hasFailed reports whether to start a pool afresh. One that trails the control plane came up once: an upgrade
// resumes it.
func hasFailed(cluster *pb.Cluster, pool *pb.NodePool) bool {
	return madeByKfctl(pool) && pool.GetStatus() == pb.NodePool_ERROR && pool.GetVersion() == cluster.GetCurrentMasterVersion()
}

// freeName is a name that no live pool has, so that a new pool can come up beside the one that it replaces.
func freeName(key string, cluster *pb.Cluster) string {
	const longestStem = 35
	name := key
	for n := 0; slices.ContainsFunc(cluster.GetNodePools(), func(pool *pb.NodePool) bool { return pool.GetName() == name }); n++ {
		name = key[:min(len(key), longestStem)] + "-" + cloud.Fingerprint(key, strconv.Itoa(n))
	}
	return name
}

func taintEffects() []string { return []string{"", "NoSchedule", "PreferNoSchedule", "NoExecute"} }

func nodeTaints(taints []spec.Taint) []*pb.NodeTaint {
	var all []*pb.NodeTaint
	for _, taint := range taints {
		effect := pb.NodeTaint_Effect(slices.Index(taintEffects(), taint.Effect)) //nolint:gosec // at most 3
		all = append(all, &pb.NodeTaint{Key: taint.Key, Value: taint.Value, Effect: effect})
	}
	return all
}

// userTaints leaves out the taints that GKE adds, unless they are among those written.
func userTaints(pool *pb.NodePool, written []spec.Taint) []spec.Taint {
	addedByGKE := []string{"nvidia.com/gpu", "google.com/tpu", "kubernetes.io/arch", "node.kubernetes.io/os", "sandbox.gke.io/runtime"}
	var taints []spec.Taint
	for _, has := range pool.GetConfig().GetTaints() {
		taint := spec.Taint{Key: has.GetKey(), Value: has.GetValue()}
		if effects := taintEffects(); int(has.GetEffect()) < len(effects) {
			taint.Effect = effects[has.GetEffect()]
		}
		if !slices.Contains(addedByGKE, taint.Key) || slices.Contains(written, taint) {
			taints = append(taints, taint)
		}
	}
	return taints
}
