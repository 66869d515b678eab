package aws

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"golang.org/x/sync/errgroup"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/versions"
)

const pageSize int32 = 100

func (s *session) Offer(ctx context.Context, scope cloud.Scope) (*versions.Offer, error) {
	offer := &versions.Offer{Region: s.region(scope)}
	listed, err := collect(ctx, eks.NewDescribeClusterVersionsPaginator(s.eks(offer.Region), &eks.DescribeClusterVersionsInput{MaxResults: new(pageSize)}),
		func(page *eks.DescribeClusterVersionsOutput) []types.ClusterVersionInformation {
			return page.ClusterVersions
		})
	if err != nil {
		return nil, err
	}
	for _, entry := range listed {
		version, err := versions.Parse(aws.ToString(entry.ClusterVersion))
		if err != nil || entry.VersionStatus == types.VersionStatusUnsupported {
			continue
		}
		offer.Versions = append(offer.Versions, versions.Offered{
			Version:       version,
			Extended:      entry.VersionStatus == types.VersionStatusExtendedSupport,
			Released:      versions.DateOf(aws.ToTime(entry.ReleaseDate)),
			EndOfSupport:  versions.DateOf(aws.ToTime(entry.EndOfStandardSupportDate)),
			EndOfExtended: versions.DateOf(aws.ToTime(entry.EndOfExtendedSupportDate)),
		})
	}
	if len(offer.Versions) == 0 {
		return nil, fault.New(fault.Unchecked, "EKS offers no version in %s", offer.Region).Fix("Try again later, or ask in another region.")
	}
	return offer, nil
}

// collect reads every page of an EKS list.
func collect[Page, Item any](ctx context.Context, pages interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*eks.Options)) (Page, error)
}, items func(Page) []Item,
) ([]Item, error) {
	var all []Item
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, plain(err)
		}
		all = append(all, items(page)...)
	}
	return all, nil
}

func (s *session) Catalog(ctx context.Context, scope cloud.Scope) (cloud.Catalog, error) {
	catalog := cloud.Catalog{DefaultRegion: s.region(cloud.Scope{}), DefaultSize: defaultSize}
	var regions, sizes []string
	err := together(ctx,
		func(ctx context.Context) (err error) {
			regions, err = s.regions(ctx, partitionOf(s.region(scope)).home)
			return err
		},
		func(ctx context.Context) (err error) {
			sizes, err = s.sizes(ctx, s.region(scope))
			return err
		})
	catalog.Regions, catalog.Sizes = choices(regions), choices(sizes)
	return catalog, err
}

func choices(ids []string) (all []cloud.Choice) {
	for _, id := range ids {
		all = append(all, cloud.Choice{ID: id})
	}
	return all
}

// regions lists those that the account has enabled.
func (s *session) regions(ctx context.Context, askIn string) ([]string, error) {
	type region struct {
		Name string `xml:"regionName"`
	}
	found, err := describe[region](ctx, s.ec2(askIn), "DescribeRegions", nil)
	return sortedBy(found, func(r region) string { return r.Name }), err
}

type offering struct {
	Size     string `xml:"instanceType"`
	Location string `xml:"location"`
}

func (s *session) sizes(ctx context.Context, region string) ([]string, error) {
	found, err := describe[offering](ctx, s.ec2(region), "DescribeInstanceTypeOfferings", nil)
	return sortedBy(found, func(o offering) string { return o.Size }), err
}

// zones lists the region's availability zones in which EKS puts a control plane.
func (s *session) zones(ctx context.Context, region string) ([]string, error) {
	type zone struct {
		Name string `xml:"zoneName"`
		ID   string `xml:"zoneId"`
	}
	found, err := describe[zone](ctx, s.ec2(region), "DescribeAvailabilityZones", nil, filter{"zone-type", "availability-zone"})
	found = slices.DeleteFunc(found, func(z zone) bool { return !eksRunsIn(z.ID) })
	return sortedBy(found, func(z zone) string { return z.Name }), err
}

// eksRunsIn goes by the zone's ID, as its name differs between accounts.
func eksRunsIn(zoneID string) bool {
	return !slices.Contains([]string{"use1-az3", "usw1-az2", "cac1-az3"}, zoneID)
}

// machine is an instance type in one region.
type machine struct {
	Architectures []string `xml:"processorInfo>supportedArchitectures>item"`
	zones         []string
}

// machine is nil for a size that the region lacks.
func (s *session) machine(ctx context.Context, region, size string) (*machine, error) {
	if strings.ContainsAny(size, "*?") { // a filter would take it for a pattern
		return nil, nil
	}
	return s.machines.get([2]string{region, size}, func() (*machine, error) {
		var found []machine
		var offered []offering
		bySize := filter{"instance-type", size}
		err := together(ctx,
			func(ctx context.Context) (err error) {
				found, err = describe[machine](ctx, s.ec2(region), "DescribeInstanceTypes", nil, bySize)
				return err
			},
			func(ctx context.Context) (err error) {
				offered, err = describe[offering](ctx, s.ec2(region), "DescribeInstanceTypeOfferings", map[string][]string{"LocationType": {"availability-zone"}}, bySize)
				return err
			})
		if err != nil || len(found) == 0 {
			return nil, err
		}
		found[0].zones = sortedBy(offered, func(o offering) string { return o.Location })
		return &found[0], nil
	})
}

// sortedBy is each item's name, in order and once.
func sortedBy[T any](items []T, name func(T) string) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// together runs the tasks at once, and stops at the first error.
func together(ctx context.Context, tasks ...func(context.Context) error) error {
	return forEach(ctx, tasks, func(ctx context.Context, _ int, task func(context.Context) error) error { return task(ctx) })
}

func forEach[T any](ctx context.Context, items []T, do func(ctx context.Context, i int, item T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * callBurst)
	for i, item := range items {
		group.Go(func() error { return do(ctx, i, item) })
	}
	return group.Wait()
}

// fetchAll describes each name at once, in order, and leaves out what has gone since it was listed.
func fetchAll[T any](ctx context.Context, names []string, fetch func(ctx context.Context, name string) (*T, error)) ([]*T, error) {
	found := make([]*T, len(names))
	err := forEach(ctx, names, func(ctx context.Context, i int, name string) (err error) {
		if found[i], err = fetch(ctx, name); notFound(err) {
			return nil
		}
		return plain(err)
	})
	return slices.DeleteFunc(found, func(item *T) bool { return item == nil }), err
}
