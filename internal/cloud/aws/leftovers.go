package aws

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/fault"
)

func (s *session) Leftovers(ctx context.Context, live *cloud.Live) ([]cloud.Leftover, error) {
	var classic, modern, groups, volumes, snapshots []cloud.Leftover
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
			groups, err = s.balancerGroups(ctx, live)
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
	return slices.Concat(classic, modern, groups, volumes, snapshots), err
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
	if isSecurityGroup(leftover) {
		found, err := s.securityGroups(ctx, leftover.Region, filter{"group-id", leftover.ID})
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
	if isSecurityGroup(leftover) {
		return unlessGone(s.deleteSecurityGroup(ctx, leftover.Region, leftover.ID))
	}
	api := s.balancers(leftover.Region, strings.HasPrefix(leftover.ID, "arn:"))
	return unlessGone(api.do(ctx, "DeleteLoadBalancer", url.Values{api.idParam: id}, nil))
}

func unlessGone(err error) error {
	if hasCode(err, "LoadBalancerNotFound", "InvalidGroup.NotFound", "InvalidVolume.NotFound", "InvalidSnapshot.NotFound") {
		return nil
	}
	return err
}
