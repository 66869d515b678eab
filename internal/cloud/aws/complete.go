package aws

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/spec"
	"github.com/kfctl/kfctl/internal/versions"
)

func (s *session) Complete(ctx context.Context, c *spec.Cluster, live *cloud.Live) error {
	settings, r := settingsOf(c), recordOf(live)
	c.Region = s.region(cloud.ScopeOf(c))
	settings.normalize()
	addonsListed := settings.Addons != nil
	if r != nil {
		if err := s.takeFromLive(ctx, c, live); err != nil {
			return err
		}
	}
	// What a cluster of ours lacks may not be made yet, whereas one that was imported is whole as it is.
	if r.created() {
		if len(c.Pools) == 0 {
			c.Pools = []spec.Pool{{Name: "default", Count: new(defaultNodes)}}
		}
		for _, a := range defaultAddons() {
			if _, has := settings.addon(a.Name); !has && !addonsListed {
				settings.Addons = append(settings.Addons, a)
			}
		}
	}
	fillDefaults(c)
	if err := validate(c); err != nil {
		return err
	}
	return together(ctx,
		func(ctx context.Context) error { return s.completeIdentity(ctx, c) },
		func(ctx context.Context) error { return s.completePlacement(ctx, c, r) })
}

func fillDefaults(c *spec.Cluster) {
	settings := settingsOf(c)
	c.Support = cmp.Or(c.Support, versions.Standard)
	if settings.ownNetwork() {
		settings.VPCCIDR, settings.NAT = cmp.Or(settings.VPCCIDR, defaultCIDR), cmp.Or(settings.NAT, singleNAT)
	}
	if settings.PublicAccess == nil {
		settings.PublicAccess = []string{anywhere}
	}
	settings.PrivateAccess = cmp.Or(settings.PrivateAccess, new(true))
	settings.DeletionProtection = cmp.Or(settings.DeletionProtection, new(false))
	settings.Authentication = cmp.Or(settings.Authentication, "api")
	for i := range c.Pools {
		pool := &c.Pools[i]
		if template := settings.NodeGroups[pool.Name].LaunchTemplate; template == "" || template == noTemplate {
			pool.Size, pool.Image, pool.DiskGB = cmp.Or(pool.Size, defaultSize), cmp.Or(pool.Image, al2023), cmp.Or(pool.DiskGB, defaultDiskGB)
		}
	}
}

// completeIdentity records the account and, as the first admin, whoever creates the cluster.
func (s *session) completeIdentity(ctx context.Context, c *spec.Cluster) error {
	settings := settingsOf(c)
	who, err := s.caller(ctx, c.Region)
	if err != nil {
		return err
	}
	if c.Account = cmp.Or(c.Account, who.account); settings.Admins != nil {
		return nil
	}
	identity, _ := arn.Parse(who.arn)
	admin := who.arn
	// An access entry names the role, with its path, and not one session of it.
	if session, assumed := strings.CutPrefix(identity.Resource, "assumed-role/"); assumed {
		found, err := s.role(ctx, c.Region, path.Dir(session))
		if err != nil {
			return fmt.Errorf("finding the role that becomes the cluster's admin, as aws.admins names none: %w", err)
		}
		admin = found.ARN
	}
	if !isPrincipal(admin) {
		return c.Errorf("aws", "%s cannot be the cluster's admin", who.arn).Fix("List the ARN of an IAM role or user under aws.admins.")
	}
	settings.Admins = []string{admin}
	return nil
}

// completePlacement picks zones that have every size, and checks the zones, subnets and sizes that are new.
func (s *session) completePlacement(ctx context.Context, c *spec.Cluster, r *record) error {
	settings := settingsOf(c)
	var offered []string
	tasks := []func(context.Context) error{func(ctx context.Context) error { return s.checkSubnets(ctx, c, r) }}
	if settings.ownNetwork() && (r == nil || len(settings.Zones) == 0) {
		tasks = append(tasks, func(ctx context.Context) (err error) {
			offered, err = s.zones(ctx, c.Region)
			return err
		})
	}
	machines := make([]map[string]*machine, len(c.Pools))
	for i := range c.Pools {
		tasks = append(tasks, func(ctx context.Context) (err error) {
			machines[i], err = s.newMachines(ctx, c, r, i)
			return err
		})
	}
	if err := together(ctx, tasks...); err != nil {
		return err
	}
	if settings.ownNetwork() && len(settings.Zones) == 0 {
		if settings.Zones = chooseZones(offered, machines); len(settings.Zones) < 2 {
			return c.Refusef("region", "EKS needs two zones, and %s has fewer with every node size", c.Region).Fix("Use other sizes, or set aws.zones and give each pool its own under aws.node_groups.")
		}
	}
	for _, zone := range settings.Zones {
		if offered != nil && !slices.Contains(offered, zone) {
			return c.Refusef("aws.zones", "EKS does not run in a zone %q of %s", zone, c.Region).Fix("Use two or more of %s.", strings.Join(offered, ", "))
		}
	}
	for i, pool := range c.Pools {
		if err := checkPoolZones(c, i, machines[i][pool.Size]); err != nil {
			return err
		}
	}
	if r == nil {
		return checkRoomForAddons(c)
	}
	return nil
}

func chooseZones(offered []string, machines []map[string]*machine) []string {
	zones := slices.Clone(offered)
	for _, sizes := range machines {
		for _, m := range sizes {
			zones = slices.DeleteFunc(zones, func(zone string) bool { return !slices.Contains(m.zones, zone) })
		}
	}
	return zones[:min(len(zones), defaultZones)]
}

// newMachines looks up a pool's sizes, unless it already runs them.
func (s *session) newMachines(ctx context.Context, c *spec.Cluster, r *record, index int) (map[string]*machine, error) {
	pool, at := c.Pools[index], fmt.Sprintf("node_pools.%d", index)
	if current, exists := r.current(c, pool); exists && current.fits(c, pool) {
		return nil, nil
	}
	if pool.Image != "" && !isFamily(pool.Image) && exactImage(pool.Image) == "" {
		return nil, c.Errorf(at+".image", "unknown image %q", pool.Image).Fix("Use %s, %s, or one of EKS's AMI types, such as AL2023_x86_64_NVIDIA.", al2023, bottlerocket)
	}
	machines := map[string]*machine{}
	for _, size := range instanceTypes(c, pool) {
		m, err := s.machine(ctx, c.Region, size)
		if err != nil {
			return nil, err
		}
		if m == nil {
			return nil, s.unknownSize(ctx, c, at+".size", size)
		}
		machines[size] = m
		ami, _ := s.amiType(ctx, c, nil, pool) // the first size is known by now
		if ami != "" && ami != "CUSTOM" && m.arm() != strings.Contains(string(ami), "_ARM_") {
			return nil, c.Errorf(at+".size", "%s cannot run the image %s of pool %s", size, ami, pool.Name).Fix("Give the pool sizes of one architecture, and image: %s or %s.", al2023, bottlerocket)
		}
	}
	return machines, nil
}

func (s *session) unknownSize(ctx context.Context, c *spec.Cluster, setting, size string) error {
	sizes, err := s.sizes(ctx, c.Region)
	return cmp.Or(err, cloud.CheckChoice(c, setting, "size", size, choices(slices.DeleteFunc(sizes, func(other string) bool { return other == size }))))
}

func checkPoolZones(c *spec.Cluster, index int, m *machine) error {
	settings, pool := settingsOf(c), c.Pools[index]
	extra := settings.NodeGroups[pool.Name]
	for _, zone := range extra.Zones {
		if !slices.Contains(settings.Zones, zone) {
			return c.Errorf("aws.node_groups."+pool.Name+".zones", "%q is not one of aws.zones", zone).Fix("Use one of those or, in a network that exists, subnets.")
		}
	}
	zones := extra.Zones
	if len(zones) == 0 && len(extra.Subnets) == 0 {
		zones = settings.Zones
	}
	for _, zone := range zones {
		if m != nil && !slices.Contains(m.zones, zone) {
			return c.Refusef(fmt.Sprintf("node_pools.%d.size", index), "EC2 offers no %s in %s", pool.Size, zone).
				Fix("It is in %s. Use another size, or set aws.node_groups.%s.zones.", strings.Join(m.zones, ", "), pool.Name)
		}
	}
	return nil
}

// checkSubnets checks a new cluster's subnets as EKS would, but before anything is made.
func (s *session) checkSubnets(ctx context.Context, c *spec.Cluster, r *record) error {
	ids := settingsOf(c).Subnets
	if len(ids) == 0 || r != nil {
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
