package google

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/spec"
)

// completeNetwork picks the subnet of a network that a new cluster is to join, and decides whether it needs a NAT gateway.
func (s *session) completeNetwork(ctx context.Context, c *spec.Cluster, live *cloud.Live) error {
	g := settingsOf(c)
	isNew := survivor(c, live) == nil
	if isNew && !g.ownsNetwork() && g.Subnetwork == "" {
		if err := s.completeSubnet(ctx, c); err != nil {
			return err
		}
	}
	network, subnet := networkPaths(c)
	switch shared := projectOf(network) != c.Project; {
	case shared && isTrue(g.NAT):
		return c.Errorf("google.nat", "a Shared VPC's NAT belongs in its host project").Fix("Set nat: false.")
	case g.NAT != nil:
		return nil
	case shared || g.ownsNetwork() && *g.PrivateNodes:
		g.NAT = new(!shared)
		return nil
	}
	routers, err := s.list(ctx, regionPath(c.Project, c.Region)+"/routers")
	routers = slices.DeleteFunc(routers, func(r resource) bool { return pathOf(r.Network) != network })
	own := slices.ContainsFunc(routers, func(r resource) bool { return pathOf(r.SelfLink) == namesOf(c).router && r.claim() != "" })
	served := slices.ContainsFunc(routers, func(r resource) bool { return r.translates(subnet) })
	g.NAT = new(own || isNew && *g.PrivateNodes && !served)
	return err
}

// translates reports whether a router has a NAT gateway for a subnet of its network.
func (r *resource) translates(subnet string) bool {
	return slices.ContainsFunc(r.Nats, func(nat natGateway) bool {
		return strings.HasPrefix(nat.SourceSubnetworkIPRangesToNat, "ALL_SUBNETWORKS") ||
			slices.ContainsFunc(nat.Subnetworks, func(s struct{ Name string }) bool { return pathOf(s.Name) == subnet })
	})
}

func (s *session) completeSubnet(ctx context.Context, c *spec.Cluster) error {
	g := settingsOf(c)
	network, wanted := networkPaths(c)
	// The subnet is read first, as the user of a Shared VPC may have no right to list the others.
	var subnet *resource
	var err error
	if g.Subnetwork != "" {
		if subnet, err = s.get(ctx, s.compute, wanted); err != nil {
			return err
		}
	}
	if subnet == nil || pathOf(subnet.Network) != network || !strings.Contains(wanted, "/regions/"+regionOf(c.Region)+"/") {
		if subnet, err = s.onlySubnet(ctx, c, network); err != nil {
			return err
		}
		g.Subnetwork = subnet.Name
	}
	var ranges []cloud.Choice
	for _, secondary := range subnet.SecondaryIPRanges {
		ranges = append(ranges, cloud.Choice{ID: secondary.RangeName})
	}
	for _, named := range [][2]string{{"google.pods_range", g.PodsRange}, {"google.services_range", g.ServicesRange}} {
		setting, name := named[0], named[1]
		if name == "" {
			continue
		}
		if len(ranges) == 0 {
			return c.Refusef(setting, "the subnet %s has no secondary ranges", subnet.Name).Fix("Remove this setting, and GKE adds a range.")
		}
		if err := cloud.CheckChoice(c, setting, "secondary range", name, ranges); err != nil {
			return err
		}
	}
	return nil
}

// onlySubnet is the network's one subnet in the region, where the file names none. Anything else is refused.
func (s *session) onlySubnet(ctx context.Context, c *spec.Cluster, network string) (*resource, error) {
	subnets, err := s.list(ctx, regionPath(projectOf(network), c.Region)+"/subnetworks")
	if err != nil {
		return nil, err
	}
	subnets = slices.DeleteFunc(subnets, func(r resource) bool { return pathOf(r.Network) != network })
	switch written := settingsOf(c).Subnetwork; {
	case len(subnets) == 0:
		return nil, c.Refusef("google.network", "there is no network %s with a subnet in %s", path.Base(network), regionOf(c.Region)).
			Fix("Name another, or remove network and subnetwork for kfctl to make them.")
	case written == "" && len(subnets) == 1:
		return &subnets[0], nil
	default:
		return nil, c.Refusef("google.subnetwork", "subnetwork must name a subnet of %s in %s", path.Base(network), regionOf(c.Region)).
			Fix("Use one of %s.", strings.Join(namesIn(subnets), ", "))
	}
}

func namesIn(resources []resource) []string {
	names := make([]string, len(resources))
	for i, r := range resources {
		names[i] = r.Name
	}
	return sorted(names)
}
