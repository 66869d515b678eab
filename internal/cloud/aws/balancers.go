package aws

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/kfctl/kfctl/internal/cloud"
)

// tagsPerCall is how many load balancers one DescribeTags may name.
const tagsPerCall = 20

// balancerAPI is one of the two APIs for load balancers. The classic one knows them by name, the other by ARN.
type balancerAPI struct {
	queryAPI
	idParam string
}

func (s *session) balancers(region string, modern bool) balancerAPI {
	if modern {
		return balancerAPI{s.elbV2(region), "LoadBalancerArn"}
	}
	return balancerAPI{s.classicELB(region), "LoadBalancerName"}
}

type balancer struct {
	Name       string `xml:"LoadBalancerName"`
	ARN        string `xml:"LoadBalancerArn"`
	ClassicVPC string `xml:"VPCId"`
	VPC        string `xml:"VpcId"`
}

func (b balancer) id() string { return cmp.Or(b.ARN, b.Name) }

func (api balancerAPI) list(ctx context.Context, params url.Values) (all []balancer, err error) {
	for {
		var page struct {
			Classic []balancer `xml:"DescribeLoadBalancersResult>LoadBalancerDescriptions>member"`
			Modern  []balancer `xml:"DescribeLoadBalancersResult>LoadBalancers>member"`
			Next    string     `xml:"DescribeLoadBalancersResult>NextMarker"`
		}
		if err := api.do(ctx, "DescribeLoadBalancers", params, &page); err != nil {
			return nil, err
		}
		if all = slices.Concat(all, page.Classic, page.Modern); page.Next == "" {
			return all, nil
		}
		params.Set("Marker", page.Next)
	}
}

// madeFor finds those in the cluster's VPC that one of its controllers tagged. Clusters elsewhere may share its name.
func (api balancerAPI) madeFor(ctx context.Context, live *cloud.Live) (found []cloud.Leftover, err error) {
	network := recordOf(live).ResourcesVpcConfig
	if network == nil {
		return nil, nil
	}
	all, err := api.list(ctx, url.Values{})
	all = slices.DeleteFunc(all, func(b balancer) bool { return cmp.Or(b.VPC, b.ClassicVPC) != aws.ToString(network.VpcId) })
	for batch := range slices.Chunk(all, tagsPerCall) {
		params, names := url.Values{}, map[string]string{}
		for i, b := range batch {
			list := "LoadBalancerNames"
			if b.ARN != "" {
				list = "ResourceArns"
			}
			params.Set(fmt.Sprintf("%s.member.%d", list, i+1), b.id())
			names[b.id()] = b.Name
		}
		var answer struct {
			Tagged []struct {
				Name string     `xml:"LoadBalancerName"`
				ARN  string     `xml:"ResourceArn"`
				Tags memberTags `xml:"Tags>member"`
			} `xml:"DescribeTagsResult>TagDescriptions>member"`
		}
		if err := api.do(ctx, "DescribeTags", params, &answer); err != nil {
			return nil, err
		}
		for _, b := range answer.Tagged {
			if madeByController(tagSet(b.Tags), live) {
				id := cmp.Or(b.ARN, b.Name)
				name := cmp.Or(b.Tags.get("kubernetes.io/service-name"), b.Tags.get("service.k8s.aws/stack"), b.Tags.get("ingress.k8s.aws/stack"), names[id])
				found = append(found, cloud.Leftover{Kind: cloud.LoadBalancer, ID: id, Name: name, Region: live.Region})
			}
		}
	}
	return found, err
}

// madeByController knows the tags of Kubernetes' own controller, of AWS's, and of Auto Mode's.
func madeByController(tags tagSet, live *cloud.Live) bool {
	return tags.get(ownerTag(live)) == "owned" || tags.get("elbv2.k8s.aws/cluster") == live.Name || tags.get("eks:eks-cluster-name") == live.Name
}

type securityGroup struct {
	ID    string `xml:"groupId"`
	Name  string `xml:"groupName"`
	Tags  tagSet `xml:"tagSet>item"`
	Rules []struct {
		Protocol string   `xml:"ipProtocol"`
		From     string   `xml:"fromPort"`
		To       string   `xml:"toPort"`
		Sources  []string `xml:"groups>item>groupId"`
	} `xml:"ipPermissions>item"`
}

const groupLabel = "security group "

func isSecurityGroup(leftover cloud.Leftover) bool {
	return strings.HasPrefix(leftover.Name, groupLabel)
}

func (s *session) securityGroups(ctx context.Context, region string, by filter) ([]securityGroup, error) {
	return describe[securityGroup](ctx, s.ec2(region), "DescribeSecurityGroups", nil, by)
}

// balancerGroups are the security groups that controllers made for their load balancers. They outlive one that is
// deleted through the API, and would hold the VPC.
func (s *session) balancerGroups(ctx context.Context, live *cloud.Live) (found []cloud.Leftover, err error) {
	network := recordOf(live).ResourcesVpcConfig
	if network == nil {
		return nil, nil
	}
	groups, err := s.securityGroups(ctx, live.Region, filter{"vpc-id", aws.ToString(network.VpcId)})
	for _, g := range groups {
		if strings.HasPrefix(g.Name, "k8s-") && madeByController(g.Tags, live) {
			found = append(found, cloud.Leftover{Kind: cloud.LoadBalancer, ID: g.ID, Name: groupLabel + g.Name, Region: live.Region})
		}
	}
	return found, err
}

// deleteSecurityGroup first revokes the rules that let its load balancer reach the nodes, as they refer to it.
func (s *session) deleteSecurityGroup(ctx context.Context, region, id string) error {
	referring, err := s.securityGroups(ctx, region, filter{"ip-permission.group-id", id})
	if err != nil {
		return err
	}
	for _, g := range referring {
		for _, rule := range g.Rules {
			if !slices.Contains(rule.Sources, id) {
				continue
			}
			params := url.Values{"GroupId": {g.ID}, "IpPermissions.1.IpProtocol": {rule.Protocol}, "IpPermissions.1.Groups.1.GroupId": {id}}
			if rule.From != "" {
				params["IpPermissions.1.FromPort"], params["IpPermissions.1.ToPort"] = []string{rule.From}, []string{rule.To}
			}
			if err := s.ec2(region).do(ctx, "RevokeSecurityGroupIngress", params, nil); err != nil {
				return err
			}
		}
	}
	return s.ec2(region).do(ctx, "DeleteSecurityGroup", url.Values{"GroupId": {id}}, nil)
}
