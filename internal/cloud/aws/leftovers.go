package aws

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/fault"
)

// tagsPerCall is how many load balancers one DescribeTags may name.
const tagsPerCall = 20

func (s *session) Leftovers(ctx context.Context, live *cloud.Live) ([]cloud.Leftover, error) {
	var classic, modern, volumes, snapshots []cloud.Leftover
	err := together(ctx,
		func(ctx context.Context) error { return s.checkDeletable(ctx, live) },
		func(ctx context.Context) (err error) {
			classic, err = s.balancers(live.Region, false).madeFor(ctx, live)
			return err
		},
		func(ctx context.Context) (err error) {
			modern, err = s.balancers(live.Region, true).madeFor(ctx, live)
			return err
		},
		func(ctx context.Context) (err error) {
			volumes, err = s.storageOf(ctx, live, cloud.Volume)
			return err
		},
		func(ctx context.Context) (err error) {
			snapshots, err = s.storageOf(ctx, live, cloud.Snapshot)
			return err
		})
	return slices.Concat(classic, modern, volumes, snapshots), err
}

// checkDeletable refuses a destroy that would remove the nodes and then fail at the cluster.
func (s *session) checkDeletable(ctx context.Context, live *cloud.Live) error {
	r := recordOf(live)
	if aws.ToBool(r.DeletionProtection) {
		return fault.Refuse("cluster %s has deletion protection", live.Name).Fix("Set aws.deletion_protection: false, and run kfctl apply %s.", live.Name)
	}
	for _, g := range r.groups {
		if r.claim() != "" && !g.claimed() && healthOf(string(g.Status)) != cloud.Deleting {
			return fault.Refuse("EKS will not delete %s while it has node group %s, which kfctl does not manage", live.Name, g.name()).
				Fix("Delete the group, or add a pool named %s to node_pools and apply.", g.pool)
		}
	}
	profiles, err := collect(ctx, eks.NewListFargateProfilesPaginator(s.eks(live.Region), &eks.ListFargateProfilesInput{ClusterName: &live.Name}),
		func(page *eks.ListFargateProfilesOutput) []string { return page.FargateProfileNames })
	if len(profiles) > 0 {
		return fault.Refuse("EKS will not delete %s while it has Fargate profiles: %s", live.Name, strings.Join(profiles, ", ")).
			Fix("Delete them with aws eks delete-fargate-profile.")
	}
	return err
}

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
			if b.Tags.get(ownerTag(live)) == "owned" || b.Tags.get("elbv2.k8s.aws/cluster") == live.Name || b.Tags.get("eks:eks-cluster-name") == live.Name {
				id := cmp.Or(b.ARN, b.Name)
				name := cmp.Or(b.Tags.get("kubernetes.io/service-name"), b.Tags.get("service.k8s.aws/stack"), b.Tags.get("ingress.k8s.aws/stack"), names[id])
				found = append(found, cloud.Leftover{Kind: cloud.LoadBalancer, ID: id, Name: name, Region: live.Region})
			}
		}
	}
	return found, err
}

func ownerTag(live *cloud.Live) string { return "kubernetes.io/cluster/" + live.Name }

type storage struct {
	Volume   string    `xml:"volumeId"`
	Snapshot string    `xml:"snapshotId"`
	Status   string    `xml:"status"`
	Created  time.Time `xml:"createTime"`
	Started  time.Time `xml:"startTime"`
	Tags     tagSet    `xml:"tagSet>item"`
}

func (s *session) storage(ctx context.Context, region string, kind cloud.LeftoverKind, by filter) ([]storage, error) {
	action, params := "DescribeVolumes", url.Values{}
	if kind == cloud.Snapshot {
		action, params = "DescribeSnapshots", url.Values{"Owner.1": {"self"}}
	}
	found, err := describe[storage](ctx, s.ec2(region), action, params, by)
	return slices.DeleteFunc(found, func(item storage) bool { return strings.HasPrefix(item.Status, "delet") }), err
}

// storageOf leaves out nodes' own disks, and all that is older than the cluster: an earlier one of the same name
// left that, and it was kept on purpose.
func (s *session) storageOf(ctx context.Context, live *cloud.Live, kind cloud.LeftoverKind) (found []cloud.Leftover, err error) {
	born := aws.ToTime(recordOf(live).CreatedAt).Truncate(time.Second)
	items, err := s.storage(ctx, live.Region, kind, filter{"tag:" + ownerTag(live), "owned"})
	for _, item := range items {
		id, made := item.Volume, item.Created
		name := cmp.Or(item.Tags.get("kubernetes.io/created-for/pvc/name"), item.Tags.get("CSIVolumeName"))
		if kind == cloud.Snapshot {
			id, made, name = item.Snapshot, item.Started, item.Tags.get("CSIVolumeSnapshotName")
		}
		if name != "" && item.Tags.get(ownerTag(live)) == "owned" && !made.Before(born) {
			found = append(found, cloud.Leftover{Kind: kind, ID: id, Name: name, Region: live.Region})
		}
	}
	return found, err
}

func (s *session) LeftoverExists(ctx context.Context, leftover cloud.Leftover) (bool, error) {
	if leftover.Kind != cloud.LoadBalancer {
		found, err := s.storage(ctx, leftover.Region, leftover.Kind, filter{string(leftover.Kind) + "-id", leftover.ID})
		return len(found) > 0, err
	}
	api := s.balancers(leftover.Region, strings.HasPrefix(leftover.ID, "arn:"))
	found, err := api.list(ctx, url.Values{api.idParam + "s.member.1": {leftover.ID}})
	return len(found) > 0, unlessGone(err)
}

func (s *session) DeleteLeftover(ctx context.Context, leftover cloud.Leftover) error {
	id := []string{leftover.ID}
	switch leftover.Kind {
	case cloud.Volume:
		return unlessGone(s.ec2(leftover.Region).do(ctx, "DeleteVolume", url.Values{"VolumeId": id}, nil))
	case cloud.Snapshot:
		return unlessGone(s.ec2(leftover.Region).do(ctx, "DeleteSnapshot", url.Values{"SnapshotId": id}, nil))
	}
	api := s.balancers(leftover.Region, strings.HasPrefix(leftover.ID, "arn:"))
	return unlessGone(api.do(ctx, "DeleteLoadBalancer", url.Values{api.idParam: id}, nil))
}

func unlessGone(err error) error {
	if hasCode(err, "LoadBalancerNotFound", "InvalidVolume.NotFound", "InvalidSnapshot.NotFound") {
		return nil
	}
	return err
}
