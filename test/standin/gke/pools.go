package gke

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	pb "cloud.google.com/go/container/apiv1/containerpb"

	"github.com/kfctl/kfctl/internal/versions"
)

func poolIn(cluster *pb.Cluster, name string) *pb.NodePool {
	for _, pool := range cluster.GetNodePools() {
		if pool.GetName() == name {
			return pool
		}
	}
	return nil
}

func (c *Cloud) servePools(r *http.Request, action string, cluster *pb.Cluster) any {
	if action == "GET" {
		return &pb.ListNodePoolsResponse{NodePools: cluster.GetNodePools()}
	}
	if cluster.GetAutopilot().GetEnabled() || cluster.GetStatus() == pb.Cluster_ERROR {
		return invalid("This cluster's node pools cannot be modified.")
	}
	return withBody(r, func(request *pb.CreateNodePoolRequest) any {
		pool := cmp.Or(request.GetNodePool(), &pb.NodePool{})
		if refused := c.admitPool(cluster, pool); refused != nil {
			return refused
		}
		return c.start(cluster, pb.Operation_CREATE_NODE_POOL, func(failed bool) {
			if pool.Status = pb.NodePool_RUNNING; failed {
				pool.Status = pb.NodePool_ERROR
			}
		})
	})
}

func (c *Cloud) admitPool(cluster *pb.Cluster, pool *pb.NodePool) *refusal {
	if len(pool.GetLocations()) == 0 {
		pool.Locations = slices.Clone(cluster.GetLocations())
	}
	model := "on-demand"
	if pool.GetConfig().GetSpot() {
		model = "spot"
	}
	underlay(pool, &pb.NodePool{
		Version: cluster.GetCurrentMasterVersion(), Status: pb.NodePool_PROVISIONING, MaxPodsConstraint: &pb.MaxPodsConstraint{MaxPodsPerNode: 110},
		Management: &pb.NodeManagement{AutoUpgrade: true, AutoRepair: true}, UpgradeSettings: &pb.NodePool_UpgradeSettings{MaxSurge: 1, Strategy: new(pb.NodePoolUpdateStrategy_SURGE)},
		NetworkConfig: &pb.NodeNetworkConfig{
			PodRange: cluster.GetIpAllocationPolicy().GetClusterSecondaryRangeName(), PodIpv4CidrBlock: cluster.GetClusterIpv4Cidr(),
			EnablePrivateNodes: new(cluster.GetNetworkConfig().GetDefaultEnablePrivateNodes()),
		},
		Config: &pb.NodeConfig{
			MachineType: "e2-medium", DiskSizeGb: 100, DiskType: "pd-balanced", ImageType: "COS_CONTAINERD", ServiceAccount: "default",
			Metadata: map[string]string{"disable-legacy-endpoints": "true"}, EffectiveCgroupMode: pb.NodeConfig_EFFECTIVE_CGROUP_MODE_V2,
			ResourceLabels:         map[string]string{"goog-gke-node-pool-provisioning-model": model},
			ShieldedInstanceConfig: &pb.ShieldedInstanceConfig{EnableIntegrityMonitoring: true},
		},
	})
	config := pool.GetConfig()
	if isARM(config.GetMachineType()) {
		config.Taints = append(config.Taints, &pb.NodeTaint{Key: "kubernetes.io/arch", Value: "arm64", Effect: pb.NodeTaint_NO_SCHEDULE})
	}
	switch account := config.GetServiceAccount(); {
	case poolIn(cluster, pool.GetName()) != nil:
		return refuse(http.StatusConflict, "Already exists: node pool %s.", pool.GetName())
	case pool.GetName() == "" || len(pool.GetName()) > 40:
		return invalid("Node_pool.name must have 1 to 40 characters.")
	case strings.HasSuffix(account, "@"+accountDomain) && c.accounts[account] == nil:
		return invalid("Service account %q does not exist.", account)
	case config.GetWorkloadMetadataConfig().GetMode() == pb.WorkloadMetadataConfig_GKE_METADATA && cluster.GetWorkloadIdentityConfig().GetWorkloadPool() == "":
		return invalid("Workload Identity must be enabled for GKE_METADATA.")
	}
	if refused := cmp.Or(checkLabels(config.GetResourceLabels()), checkPlace(cluster, config.GetMachineType(), pool.GetLocations())); refused != nil {
		return refused
	}
	cluster.NodePools = append(cluster.NodePools, pool)
	c.placePool(cluster, pool, int(pool.GetInitialNodeCount()))
	return nil
}

func checkPlace(cluster *pb.Cluster, size string, zones []string) *refusal {
	for _, zone := range zones {
		if !slices.Contains(zonesOf(regionOf(cluster.GetLocation())), zone) || !slices.Contains(sizesIn(zone), size) {
			return invalid("Invalid machine type %s in zone %s.", size, zone)
		}
	}
	return nil
}

// placePool gives a pool one instance group in each of its zones. Autopilot's groups are hidden from the project.
//
//nolint:staticcheck // the provider reads these deprecated fields
func (c *Cloud) placePool(cluster *pb.Cluster, pool *pb.NodePool, perZone int) {
	c.dropGroups(pool)
	for _, zone := range pool.GetLocations() {
		if !cluster.GetAutopilot().GetEnabled() {
			group := fmt.Sprintf("%s/zones/%s/instanceGroupManagers/gke-%s-%s-grp", projectPath, zone, cluster.GetId()[:8], pool.GetName())
			c.put(group, object{"targetSize": perZone, "instanceGroup": computeLink + strings.Replace(group, "Managers", "s", 1)})
			pool.InstanceGroupUrls = append(pool.InstanceGroupUrls, computeLink+group)
		}
	}
	cluster.NodeConfig, cluster.CurrentNodeVersion = cluster.GetNodePools()[0].GetConfig(), pool.GetVersion()
}

func (c *Cloud) movePool(cluster *pb.Cluster, pool *pb.NodePool, zones []string) {
	pool.Locations = slices.Clone(zones)
	c.placePool(cluster, pool, c.nodesPerZone(pool))
}

func (c *Cloud) nodesPerZone(pool *pb.NodePool) int {
	if len(pool.GetInstanceGroupUrls()) == 0 {
		return 0
	}
	size, _ := c.compute[strings.TrimPrefix(pool.GetInstanceGroupUrls()[0], computeLink)]["targetSize"].(int)
	return size
}

func (c *Cloud) dropGroups(pool *pb.NodePool) {
	for _, link := range pool.GetInstanceGroupUrls() {
		delete(c.compute, strings.TrimPrefix(link, computeLink))
	}
	pool.InstanceGroupUrls = nil
}

func (c *Cloud) dropPool(cluster *pb.Cluster, pool *pb.NodePool) {
	c.dropGroups(pool)
	cluster.NodePools = slices.DeleteFunc(cluster.NodePools, func(other *pb.NodePool) bool { return other == pool })
}

func (c *Cloud) servePool(r *http.Request, action string, cluster *pb.Cluster) any {
	name, _, _ := strings.Cut(r.PathValue("pool"), ":")
	pool := poolIn(cluster, name)
	switch {
	case cluster.GetAutopilot().GetEnabled():
		return invalid("Autopilot node pools cannot be accessed or modified.")
	case pool == nil:
		return notFound("node pool " + name)
	case action == "GET":
		return pool
	case action == "DELETE":
		return c.changePool(cluster, pool, pb.Operation_DELETE_NODE_POOL, func() { c.dropPool(cluster, pool) })
	case action == "PUT":
		return withBody(r, func(request *pb.UpdateNodePoolRequest) any { return c.updatePool(cluster, pool, request) })
	case action == "POST:setSize":
		return withBody(r, func(request *pb.SetNodePoolSizeRequest) any {
			return c.changePool(cluster, pool, pb.Operation_SET_NODE_POOL_SIZE, func() { c.placePool(cluster, pool, int(request.GetNodeCount())) })
		})
	}
	return notFound(action + " " + r.URL.Path)
}

func (c *Cloud) changePool(cluster *pb.Cluster, pool *pb.NodePool, kind pb.Operation_Type, change func()) any {
	before := pool.GetStatus()
	if pool.Status = pb.NodePool_RECONCILING; kind == pb.Operation_DELETE_NODE_POOL {
		pool.Status = pb.NodePool_STOPPING
	}
	return c.start(cluster, kind, func(failed bool) {
		if pool.Status = before; !failed {
			change()
		}
	})
}

func (c *Cloud) updatePool(cluster *pb.Cluster, pool *pb.NodePool, request *pb.UpdateNodePoolRequest) any {
	config := pool.GetConfig()
	version, err := versions.Parse(cmp.Or(request.GetNodeVersion(), pool.GetVersion()))
	if err != nil || version.Compare(versions.MustParse(cluster.GetCurrentMasterVersion())) > 0 {
		return invalid("Node version %q must not be later than the master's.", request.GetNodeVersion())
	}
	size, zones := cmp.Or(request.GetMachineType(), config.GetMachineType()), request.GetLocations()
	if len(zones) == 0 {
		zones = pool.GetLocations()
	}
	if refused := checkPlace(cluster, size, zones); refused != nil {
		return refused
	}
	return c.changePool(cluster, pool, pb.Operation_UPGRADE_NODES, func() {
		pool.Version, config.MachineType = version.String(), size
		config.DiskSizeGb = cmp.Or(int32(request.GetDiskSizeGb()), config.GetDiskSizeGb()) //nolint:gosec // a small number
		if request.GetLabels() != nil {
			config.Labels = request.GetLabels().GetLabels()
		}
		if request.GetTaints() != nil {
			config.Taints = request.GetTaints().GetTaints()
		}
		if request.GetResourceLabels() != nil {
			config.ResourceLabels = request.GetResourceLabels().GetLabels()
		}
		c.movePool(cluster, pool, zones)
	})
}
