package digitalocean

import (
	"cmp"
	"context"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/digitalocean/godo"

	"github.com/kfctl/kfctl/internal/spec"
)

const vpcSetting = "digitalocean.vpc"

var validVPCName = regexp.MustCompile(`^[a-zA-Z0-9.-]+$`)

func (s *session) vpcs(ctx context.Context) ([]*godo.VPC, error) {
	return list(ctx, s, "list VPCs", "/v2/vpcs", func(p page) []*godo.VPC { return p.VPCs })
}

func findVPC(vpcs []*godo.VPC, nameOrID string) *godo.VPC {
	return first(vpcs, func(v *godo.VPC) bool { return v.Name == nameOrID || v.ID == nameOrID })
}

// existingVPC is the VPC that the cluster joins but does not own.
func (s *session) existingVPC(ctx context.Context, c *spec.Cluster) (*godo.VPC, error) {
	vpcs, err := s.vpcs(ctx)
	if err != nil {
		return nil, err
	}
	name := settingsOf(c).VPC.Name
	vpcs = slices.DeleteFunc(vpcs, func(v *godo.VPC) bool { return v.RegionSlug != c.Region })
	if vpc := findVPC(vpcs, name); vpc != nil {
		return vpc, nil
	}
	var names []string
	for _, vpc := range vpcs {
		names = append(names, vpc.Name)
	}
	return nil, c.Refusef(vpcSetting, "%s has no VPC %q; it has %s", c.Region, name, cmp.Or(strings.Join(names, ", "), "none")).
		Fix("Name one that is there, remove vpc to use the region's default, or write vpc: {name: NAME, create: true}.")
}

func (s *session) completeVPC(ctx context.Context, c *spec.Cluster, running *cluster) error {
	vpc := &settingsOf(c).VPC
	switch {
	case *vpc == VPC{}:
		return nil
	case vpc.Create:
		vpc.Name = cmp.Or(vpc.Name, c.Name)
		return s.checkNewVPC(ctx, c, running)
	case vpc.IPRange != "":
		return c.Errorf(vpcSetting+".ip_range", "ip_range is only for a VPC that kfctl creates").Fix("Add create: true, or remove ip_range.")
	default:
		_, err := s.existingVPC(ctx, c)
		return err
	}
}

func (s *session) checkNewVPC(ctx context.Context, c *spec.Cluster, running *cluster) error {
	vpc := settingsOf(c).VPC
	if !validVPCName.MatchString(vpc.Name) {
		return c.Errorf(vpcSetting+".name", "%q cannot be a VPC's name", vpc.Name).Fix("Use letters, digits, hyphens and periods.")
	}
	prefix, err := netip.ParsePrefix(vpc.IPRange)
	if vpc.IPRange != "" && (err != nil || prefix != prefix.Masked() || !prefix.Addr().Is4() || !prefix.Addr().IsPrivate() || prefix.Bits() < 16 || prefix.Bits() > 28) {
		return c.Errorf(vpcSetting+".ip_range", "%q cannot be a VPC's range", vpc.IPRange).Fix("Write a private IPv4 range from /16 to /28, such as 10.20.0.0/20.")
	}
	vpcs, err := s.vpcs(ctx)
	if err != nil {
		return err
	}
	if same := findVPC(vpcs, vpc.Name); same != nil && same.ID != running.VPCUUID && claimIn(same.Description) == "" {
		return c.Refusef(vpcSetting+".name", "a VPC named %s exists, and kfctl did not make it", vpc.Name).Fix("Remove create: true to join it, or choose another name.")
	}
	if !slices.ContainsFunc(vpcs, func(v *godo.VPC) bool { return v.RegionSlug == c.Region }) {
		return c.Refusef(vpcSetting, "%s has no VPC yet, so this one would become its default, which can never be deleted", c.Region).
			Fix("Remove vpc to use a default VPC, or first make one: doctl vpcs create --region %s --name default-%[1]s", c.Region)
	}
	return nil
}

// describeVPC records the running cluster's VPC, as its own only if kfctl made it for this cluster.
func (s *session) describeVPC(ctx context.Context, running *cluster) (VPC, error) {
	vpcs, err := s.vpcs(ctx)
	switch vpc := findVPC(vpcs, running.VPCUUID); {
	case vpc == nil || vpc.Default:
		return VPC{}, err
	case madeFor(vpc, claimIn(running.Tags...)):
		return VPC{Name: vpc.Name, Create: true, IPRange: vpc.IPRange}, nil
	default:
		return VPC{Name: vpc.Name}, nil
	}
}

func madeFor(vpc *godo.VPC, claim string) bool {
	return claim != "" && claimIn(vpc.Description) == claim
}
