package google

import (
	"context"
	"fmt"
	"path"
	"slices"

	pb "cloud.google.com/go/container/apiv1/containerpb"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/spec"
)

// Resources implements cloud.Provisioner. What kfctl made for the live cluster belongs to it under any claim, since
// an import cannot rewrite a network's description.
func (s *session) Resources(ctx context.Context, c *spec.Cluster, live *cloud.Live, claim string) ([]cloud.Resource, error) {
	g, own, cluster := settingsOf(c), namesOf(c), native(live)
	var found []cloud.Resource
	var failure error
	// take returns the resource if it is the cluster's.
	take := func(wanted bool, address, api, resourcePath string, inUse bool) *resource {
		if !wanted || failure != nil {
			return nil
		}
		var r *resource
		if r, failure = s.get(ctx, api, resourcePath); r.claim() == "" || r.claim() != claim && !inUse {
			return nil
		}
		found = append(found, cloud.Resource{Address: address, ImportID: resourcePath})
		return r
	}
	network, _ := networkPaths(c)
	onNetwork := live != nil && cluster.GetNetworkConfig().GetNetwork() == network
	take(g.ownsNetwork(), networkType+".this[0]", s.compute, own.network, onNetwork)
	take(g.ownsNetwork(), subnetType+".this[0]", s.compute, own.subnet, onNetwork)
	router := take(isTrue(g.NAT), "google_compute_router.this[0]", s.compute, own.router, onNetwork)
	if nat := path.Base(own.router); router != nil && slices.ContainsFunc(router.Nats, func(n natGateway) bool { return n.Name == nat }) {
		found = append(found, cloud.Resource{Address: natType + ".this[0]", ImportID: own.router + "/" + nat})
	}
	if take(g.ownsAccount(), "google_service_account.nodes[0]", s.iam, own.accountPath(c.Project), live != nil) != nil {
		var roles []string
		roles, failure = s.rolesOf(ctx, c.Project, own.accountEmail)
		for _, role := range roles {
			if slices.Contains(g.NodeRoles, role) {
				found = append(found, cloud.Resource{
					Address:  fmt.Sprintf("google_project_iam_member.nodes[%q]", role),
					ImportID: fmt.Sprintf("%s %s serviceAccount:%s", c.Project, role, own.accountEmail),
				})
			}
		}
	}
	if failure != nil {
		return nil, failure
	}
	return append(found, clusterParts(c, live)...), nil
}

func clusterParts(c *spec.Cluster, live *cloud.Live) []cloud.Resource {
	if live == nil {
		return nil
	}
	parts := []cloud.Resource{{Address: clusterType + ".this", ImportID: live.ID, Broken: live.Health == cloud.Failed}}
	for _, pool := range c.Pools {
		if current, _ := currentPool(live, pool.Name); current != nil {
			parts = append(parts, cloud.Resource{Address: poolAddress(pool.Name), ImportID: poolPath(live, current), Broken: hasFailed(native(live), current)})
		}
	}
	return parts
}

func poolAddress(key string) string { return cloud.Keyed(poolType+".this", key) }

func poolPath(live *cloud.Live, pool *pb.NodePool) string {
	return live.ID + "/nodePools/" + pool.GetName()
}
