package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/spec"
)

// Verify checks against EC2 the zones, subnets and sizes that the cluster does not have yet.
func (s *session) Verify(ctx context.Context, c *spec.Cluster, live *cloud.Live) error {
	settings, r := settingsOf(c), recordOf(live)
	newNetwork := r == nil && settings.ownNetwork()
	offered, machines, err := s.placement(ctx, c, r, newNetwork)
	if err != nil {
		return err
	}
	for _, zone := range settings.Zones {
		if newNetwork && !slices.Contains(offered, zone) {
			return c.Refusef("aws.zones", "EKS does not run in a zone %q of %s", zone, c.Region).Fix("Use two or more of %s.", strings.Join(offered, ", "))
		}
	}
	for i := range c.Pools {
		if err := checkMachines(c, r, i, machines[i]); err != nil {
			return err
		}
	}
	if r != nil {
		return nil
	}
	return cmp.Or(checkRoomForAddons(c), s.checkSubnets(ctx, c))
}

// placement asks at once for the region's zones, if wanted, and for each pool's new machines.
func (s *session) placement(ctx context.Context, c *spec.Cluster, r *record, withZones bool) (zones []string, machines [][]*machine, err error) {
	machines = make([][]*machine, len(c.Pools))
	err = together(ctx,
		func(ctx context.Context) (err error) {
			if withZones {
				zones, err = s.zones(ctx, c.Region)
			}
			return err
		},
		func(ctx context.Context) error {
			return forEach(ctx, c.Pools, func(ctx context.Context, i int, _ spec.Pool) (err error) {
				machines[i], err = s.newMachines(ctx, c, r, i)
				return err
			})
		})
	return zones, machines, err
}

// newMachines looks up a pool's sizes in order, unless it already runs them.
func (s *session) newMachines(ctx context.Context, c *spec.Cluster, r *record, index int) (machines []*machine, err error) {
	pool := c.Pools[index]
	if current, exists := r.current(c, pool); exists && current.fits(c, pool) {
		return nil, nil
	}
	for _, size := range instanceTypes(c, pool) {
		m, err := s.machine(ctx, c.Region, size)
		if err != nil {
			return nil, err
		}
		if m == nil {
			sizes, err := s.sizes(ctx, c.Region)
			others := slices.DeleteFunc(sizes, func(other string) bool { return other == size })
			return nil, cmp.Or(err, cloud.CheckChoice(c, fmt.Sprintf("node_pools.%d.size", index), "size", size, choices(others)))
		}
		machines = append(machines, m)
	}
	return machines, nil
}

func checkMachines(c *spec.Cluster, r *record, index int, machines []*machine) error {
	settings, pool, at := settingsOf(c), c.Pools[index], fmt.Sprintf("node_pools.%d.size", index)
	ami, extra := r.amiType(pool), settings.NodeGroups[pool.Name]
	for i, m := range machines {
		if ami != "" && ami != types.AMITypesCustom && slices.Contains(m.Architectures, "arm64") != strings.Contains(string(ami), "_ARM_") {
			return c.Errorf(at, "%s cannot run the image %s of pool %s", instanceTypes(c, pool)[i], ami, pool.Name).
				Fix("Give the pool sizes of one architecture, and an image for that.")
		}
	}
	zones := extra.Zones
	if len(zones) == 0 && len(extra.Subnets) == 0 {
		zones = settings.Zones
	}
	for _, zone := range zones {
		if len(machines) > 0 && !slices.Contains(machines[0].zones, zone) {
			return c.Refusef(at, "EC2 offers no %s in %s", pool.Size, zone).
				Fix("It is in %s. Use another size, or set aws.node_groups.%s.zones.", strings.Join(machines[0].zones, ", "), pool.Name)
		}
	}
	return nil
}

// checkSubnets checks a new cluster's subnets as EKS would, but before anything is made.
func (s *session) checkSubnets(ctx context.Context, c *spec.Cluster) error {
	ids := settingsOf(c).Subnets
	if len(ids) == 0 {
		return nil
	}
	subnets, err := s.subnets(ctx, c.Region, ids)
	if err != nil {
		return err
	}
	for _, id := range ids {
		switch i := slices.IndexFunc(subnets, func(p part) bool { return p.Subnet == id }); {
		case i < 0:
			return c.Refusef("aws.subnets", "there is no subnet %s in %s", id, c.Region).Fix("Check the ID, the region and the account.")
		case !eksRunsIn(subnets[i].ZoneID):
			return c.Refusef("aws.subnets", "%s is in %s, where EKS does not run", id, subnets[i].Zone).Fix("Remove it.")
		}
	}
	if len(sortedBy(subnets, func(p part) string { return p.VPC })) > 1 || len(sortedBy(subnets, func(p part) string { return p.Zone })) < 2 {
		return c.Refusef("aws.subnets", "the subnets must be in one VPC, and in at least two zones").Fix("List one private subnet of each zone.")
	}
	return nil
}

func (s *session) subnets(ctx context.Context, region string, ids []string) ([]part, error) {
	return describe[part](ctx, s.ec2(region), "DescribeSubnets", nil, append(filter{"subnet-id"}, ids...))
}

// checkRoomForAddons spares a create that would wait 20 minutes for CoreDNS to be scheduled, and then fail.
func checkRoomForAddons(c *spec.Cluster) error {
	repels := func(t spec.Taint) bool { return t.Effect != "PreferNoSchedule" && t.Key != "CriticalAddonsOnly" }
	hasRoom := func(p spec.Pool) bool { return *cmp.Or(p.Count, p.Min) > 0 && !slices.ContainsFunc(p.Taints, repels) }
	if dns, wanted := settingsOf(c).addon("coredns"); !wanted || dns.Configuration != "" || slices.ContainsFunc(c.Pools, hasRoom) {
		return nil
	}
	return c.Errorf("node_pools", "CoreDNS would have no node to run on").Fix("Start one pool with at least one node, and no taint but CriticalAddonsOnly.")
}
