package google

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	pb "cloud.google.com/go/container/apiv1/containerpb"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/finding"
	"github.com/kfctl/kfctl/internal/spec"
	"github.com/kfctl/kfctl/internal/versions"
)

func orNull(text string) *string { return finding.OrNull(text) }

// Values implements cloud.Provisioner.
func (s *session) Values(_ context.Context, c *spec.Cluster, live *cloud.Live, want cloud.Versions) (map[string]any, error) {
	g := settingsOf(c)
	live = survivor(c, live)
	cluster := native(live)
	pools := map[string]poolValues{}
	for i, pool := range c.Pools {
		var err error
		if pools[pool.Name], err = valuesOfPool(c, i, live); err != nil {
			return nil, err
		}
	}
	window, err := windowOf(c, cluster)
	if err != nil {
		return nil, err
	}
	labels := cloud.Merged(c.Tags)
	floor := versionFloor(live, want.ControlPlane).String()
	if floor != "" {
		labels[floorLabel] = strings.ReplaceAll(floor, ".", "_")
	}
	channel := strings.ToUpper(c.Channel)
	if c.Channel == versions.NoChannel {
		channel = unenrolled
	}
	var nat *string
	if isTrue(g.NAT) {
		nat = new(path.Base(namesOf(c).router))
	}
	return map[string]any{
		"location": c.Region, "region": regionOf(c.Region), "zones": otherZones(c), "autopilot": isTrue(g.Autopilot),
		"channel": channel, "version_floor": orNull(floor), "labels": labels,
		"network": networkValues(c), "nat": nat, "node_account": accountValues(c),
		"private_nodes": isTrue(g.PrivateNodes), "private_endpoint": isTrue(g.PrivateEndpoint),
		"authorized_networks": allowListValues(g, cluster),
		"workload_identity":   live == nil || cluster.GetWorkloadIdentityConfig().GetWorkloadPool() != "",
		"maintenance_window":  window, "node_pools": pools,
	}, nil
}

// versionFloor is the version last asked for, which the cluster's label remembers. Rendering the live version would
// turn each of GKE's own upgrades into a change of plan. The provider never moves a cluster down to its floor.
func versionFloor(live *cloud.Live, want versions.Version) versions.Version {
	if live == nil || live.Version.Compare(want) < 0 {
		return want
	}
	floor := versionOf(strings.ReplaceAll(native(live).GetResourceLabels()[floorLabel], "_", "."))
	if floor.Compare(live.Version) > 0 {
		return live.Version
	}
	return floor
}

// otherZones is nil rather than empty for a cluster that leaves its zones to GKE.
func otherZones(c *spec.Cluster) []string {
	zones := settingsOf(c).Zones
	if len(zones) == 0 {
		return nil
	}
	return slices.DeleteFunc(sorted(zones), func(zone string) bool { return zone == c.Region })
}

func networkValues(c *spec.Cluster) map[string]any {
	g := settingsOf(c)
	network, subnet := networkPaths(c)
	podsRange := g.PodsRange
	if g.ownsNetwork() {
		network, subnet, podsRange = path.Base(network), path.Base(subnet), ownPodsRange
	}
	return map[string]any{
		"create": g.ownsNetwork(), "name": network, "subnetwork": subnet, "node_cidr": orNull(g.NodeCIDR), "pod_cidr": orNull(g.PodCIDR),
		"pods_range": orNull(podsRange), "services_range": orNull(g.ServicesRange),
	}
}

func accountValues(c *spec.Cluster) map[string]any {
	g := settingsOf(c)
	if g.ownsAccount() {
		return map[string]any{"id": namesOf(c).accountID, "roles": sorted(g.NodeRoles), "email": nil}
	}
	return map[string]any{"id": nil, "roles": []string{}, "email": g.ServiceAccount}
}

// allowListValues keeps the display names that the ranges have. GKE wants a list, if only an empty one, before it
// makes an endpoint private.
func allowListValues(g *Settings, cluster *pb.Cluster) map[string]string {
	if len(g.AuthorizedNetworks) == 0 && allowList(cluster) == nil && (!isTrue(g.PrivateEndpoint) || hasPrivateEndpoint(cluster)) {
		return nil
	}
	ranges := map[string]string{}
	for _, cidr := range g.AuthorizedNetworks {
		ranges[cidr] = ""
	}
	for _, block := range allowList(cluster).GetCidrBlocks() {
		if _, wanted := ranges[block.GetCidrBlock()]; wanted {
			ranges[block.GetCidrBlock()] = block.GetDisplayName()
		}
	}
	return ranges
}

// windowOf leaves the live window as it is where the file has none.
func windowOf(c *spec.Cluster, cluster *pb.Cluster) (*windowValues, error) {
	if written := settingsOf(c).MaintenanceWindow; written != nil {
		return written.values(c)
	}
	window := cluster.GetMaintenancePolicy().GetWindow()
	if daily := window.GetDailyMaintenanceWindow(); daily != nil {
		return &windowValues{Start: daily.GetStartTime()}, nil
	}
	if recurring := window.GetRecurringWindow(); recurring != nil {
		return &windowValues{
			Start: recurring.GetWindow().GetStartTime().AsTime().Format(time.RFC3339Nano),
			End:   new(recurring.GetWindow().GetEndTime().AsTime().Format(time.RFC3339Nano)), Recurrence: new(recurring.GetRecurrence()),
		}, nil
	}
	return nil, nil
}
