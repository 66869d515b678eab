package aws

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/kfctl/kfctl/internal/cloud"
)

// part is anything in EC2 that the template makes. Each kind fills the fields that it has.
type part struct {
	Tags          tagSet `xml:"tagSet>item"`
	State         string `xml:"state"`
	VPC           string `xml:"vpcId"`
	CIDR          string `xml:"cidrBlock"`
	Subnet        string `xml:"subnetId"`
	Zone          string `xml:"availabilityZone"`
	ZoneID        string `xml:"availabilityZoneId"`
	FreeAddresses int    `xml:"availableIpAddressCount"`
	Gateway       string `xml:"internetGatewayId"`
	AttachedTo    string `xml:"attachmentSet>item>vpcId"`
	Allocation    string `xml:"allocationId"`
	NAT           string `xml:"natGatewayId"`
	NATAllocation string `xml:"natGatewayAddressSet>item>allocationId"`
	RouteTable    string `xml:"routeTableId"`
	// Destinations and Associated are a route table's routes and subnets.
	Destinations []string `xml:"routeSet>item>destinationCidrBlock"`
	Associated   []string `xml:"associationSet>item>subnetId"`
	Template     string   `xml:"launchTemplateId"`
	TemplateName string   `xml:"launchTemplateName"`
}

// network is what carries a claim.
type network struct{ vpcs, subnets, gateways, addresses, nats, routeTables []part }

func claimFilter(claims []string) filter { return append(filter{"tag:" + cloud.ClaimKey}, claims...) }

// claimed checks the tag again, so that a filter which is ignored cannot hand over someone else's things.
func (s *session) claimed(ctx context.Context, region, action string, claims []string) ([]part, error) {
	if len(claims) == 0 {
		return nil, nil
	}
	parts, err := describe[part](ctx, s.ec2(region), action, nil, claimFilter(claims))
	return slices.DeleteFunc(parts, func(p part) bool {
		return !slices.Contains(claims, p.Tags.get(cloud.ClaimKey)) || slices.Contains([]string{"deleting", "deleted", "failed"}, p.State)
	}), err
}

func (s *session) network(ctx context.Context, region string, claims []string) (network, error) {
	var n network
	lists := map[string]*[]part{
		"DescribeVpcs": &n.vpcs, "DescribeSubnets": &n.subnets, "DescribeInternetGateways": &n.gateways,
		"DescribeAddresses": &n.addresses, "DescribeNatGateways": &n.nats, "DescribeRouteTables": &n.routeTables,
	}
	err := forEach(ctx, sortedKeys(lists), func(ctx context.Context, _ int, action string) (err error) {
		*lists[action], err = s.claimed(ctx, region, action, claims)
		return err
	})
	return n, err
}

// pick finds the part with this name. A create call whose answer was lost and that was sent again leaves twins;
// the one in use is the one to keep.
func pick(parts []part, name string, inUse func(part) bool) part {
	var first part
	for _, p := range parts {
		if p.Tags.get(partTag) != name {
			continue
		}
		if inUse != nil && inUse(p) {
			return p
		}
		if first.Tags == nil {
			first = p
		}
	}
	return first
}

func (n network) vpc() part {
	return pick(n.vpcs, "vpc", func(vpc part) bool {
		return slices.ContainsFunc(slices.Concat(n.subnets, n.routeTables, n.gateways), func(p part) bool { return cmp.Or(p.VPC, p.AttachedTo) == vpc.VPC })
	})
}

// resources gives the addresses of templates/aws/network.tf.
func (n network) resources(settings *Settings) (found resources) {
	found.add("aws_vpc.this[0]", n.vpc().VPC)
	found.add("aws_internet_gateway.this[0]", pick(n.gateways, "gateway", func(p part) bool { return p.AttachedTo != "" }).Gateway)
	routeTable := func(tier, key, name string) part {
		table := pick(n.routeTables, name, func(p part) bool { return slices.Contains(p.Destinations, anywhere) || len(p.Associated) > 0 })
		found.add(fmt.Sprintf("aws_route_table.%s[%s]", tier, key), table.RouteTable)
		if slices.Contains(table.Destinations, anywhere) {
			found.add(fmt.Sprintf("aws_route.%s[%s]", tier, key), table.RouteTable+"_"+anywhere)
		}
		return table
	}
	public := routeTable("public", "0", "public")
	for _, zone := range sorted(settings.Zones) {
		tables := map[string]part{"public": public, "private": routeTable("private", fmt.Sprintf("%q", zone), "private-"+zone)}
		for _, tier := range sortedKeys(tables) {
			subnet := pick(n.subnets, tier+"-"+zone, nil).Subnet
			found.add(cloud.Keyed("aws_subnet."+tier, zone), subnet)
			if subnet != "" && slices.Contains(tables[tier].Associated, subnet) {
				found.add(cloud.Keyed("aws_route_table_association."+tier, zone), subnet+"/"+tables[tier].RouteTable)
			}
		}
	}
	for _, zone := range settings.natZones() {
		nat := pick(n.nats, "nat-"+zone, nil)
		found.add(cloud.Keyed("aws_nat_gateway.this", zone), nat.NAT)
		found.add(cloud.Keyed("aws_eip.nat", zone), pick(n.addresses, "nat-"+zone, func(p part) bool { return p.Allocation == nat.NATAllocation }).Allocation)
	}
	return found
}

type role struct {
	ARN  string     `xml:"GetRoleResult>Role>Arn"`
	Tags memberTags `xml:"GetRoleResult>Role>Tags>member"`
}

// role is zero if there is none of this name.
func (s *session) role(ctx context.Context, region, name string) (role, error) {
	var found role
	err := s.iam(region).do(ctx, "GetRole", url.Values{"RoleName": {name}}, &found)
	if hasCode(err, "NoSuchEntity") {
		return role{}, nil
	}
	return found, err
}

func (s *session) attachedPolicies(ctx context.Context, region, roleName string) ([]string, error) {
	var answer struct {
		ARNs []string `xml:"ListAttachedRolePoliciesResult>AttachedPolicies>member>PolicyArn"`
	}
	// One page holds 100, and a role can have at most 25.
	err := s.iam(region).do(ctx, "ListAttachedRolePolicies", url.Values{"RoleName": {roleName}}, &answer)
	return answer.ARNs, err
}

// diskGB is the size of the data disk in a version of one of kfctl's launch templates.
func (s *session) diskGB(ctx context.Context, region, template, version string) (int, error) {
	type templateVersion struct {
		Sizes []int `xml:"launchTemplateData>blockDeviceMappingSet>item>ebs>volumeSize"`
	}
	found, err := describe[templateVersion](ctx, s.ec2(region), "DescribeLaunchTemplateVersions",
		url.Values{"LaunchTemplateId": {template}, "LaunchTemplateVersion.1": {version}})
	if len(found) == 0 || len(found[0].Sizes) == 0 {
		return 0, err
	}
	return slices.Max(found[0].Sizes), nil
}
