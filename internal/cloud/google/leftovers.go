package google

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kfctl/kfctl/internal/cloud"
)

// Leftovers implements cloud.Operator. Its IDs are Compute Engine paths.
func (s *session) Leftovers(ctx context.Context, live *cloud.Live) ([]cloud.Leftover, error) {
	var balancers, storage []cloud.Leftover
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		balancers, err = s.loadBalancers(ctx, live)
		return err
	})
	group.Go(func() (err error) {
		storage, err = s.volumes(ctx, live)
		return err
	})
	err := group.Wait()
	return append(balancers, storage...), err
}

func leftoverOf(kind cloud.LeftoverKind, live *cloud.Live, r resource, name string) cloud.Leftover {
	return cloud.Leftover{Kind: kind, ID: pathOf(r.SelfLink), Name: cmp.Or(name, r.Name), Region: regionOf(live.Region)}
}

// notes reads the JSON that Kubernetes writes in a description, keyed by what follows the last slash.
func (r *resource) notes() map[string]string {
	var written map[string]string
	_ = json.Unmarshal([]byte(r.Description), &written) // any other description holds no notes
	notes := map[string]string{}
	for key, value := range written {
		notes[path.Base(key)] = value
	}
	return notes
}

// opens reports whether a firewall rule was made for the Service behind a forwarding rule.
func (r *resource) opens(rule resource) bool {
	service, notes := rule.notes()["service-name"], r.notes()
	sameNetwork := rule.Network == "" || pathOf(rule.Network) == pathOf(r.Network)
	return service != "" && notes["service-name"] == service && sameNetwork &&
		(r.Name == "k8s-fw-"+rule.Name || r.Name == rule.Name || notes["service-ip"] == rule.IPAddress)
}

// loadBalancers finds a Service's forwarding rule by its firewall rule, which alone names the cluster's nodes.
func (s *session) loadBalancers(ctx context.Context, live *cloud.Live) ([]cloud.Leftover, error) {
	rules, err := s.listEverywhere(ctx, live.Project, "forwardingRules")
	if err != nil || len(rules) == 0 {
		return nil, err
	}
	cluster := native(live)
	firewalls, err := s.list(ctx, "projects/"+projectOf(cluster.GetNetworkConfig().GetNetwork())+"/global/firewalls")
	if err != nil {
		return nil, err
	}
	nodeTag := "-" + cluster.GetId()[:min(len(cluster.GetId()), 8)] + "-node"
	firewalls = slices.DeleteFunc(firewalls, func(firewall resource) bool {
		return !slices.ContainsFunc(firewall.TargetTags, func(tag string) bool { return strings.HasSuffix(tag, nodeTag) })
	})
	var found []cloud.Leftover
	for _, rule := range rules {
		if slices.ContainsFunc(firewalls, func(firewall resource) bool { return firewall.opens(rule) }) {
			found = append(found, leftoverOf(cloud.LoadBalancer, live, rule, rule.notes()["service-name"]))
		}
	}
	return found, nil
}

// volumes passes over disks that are older than the cluster: they were kept from an earlier one of the same name.
func (s *session) volumes(ctx context.Context, live *cloud.Live) ([]cloud.Leftover, error) {
	created, err := time.Parse(time.RFC3339, native(live).GetCreateTime())
	if err != nil {
		return nil, s.explain("say when "+live.Name+" was made", err)
	}
	disks, err := s.listEverywhere(ctx, live.Project, "disks")
	if err != nil {
		return nil, err
	}
	var found []cloud.Leftover
	ours := map[string]bool{}
	for _, disk := range disks {
		_, isVolume := disk.Labels["goog-gke-volume"]
		if isVolume && disk.Labels["goog-k8s-cluster-name"] == live.Name && disk.Labels["goog-k8s-cluster-location"] == live.Region &&
			!disk.CreationTimestamp.Before(created) {
			found, ours[pathOf(disk.SelfLink)] = append(found, leftoverOf(cloud.Volume, live, disk, "")), true
		}
	}
	if len(found) == 0 {
		return nil, nil
	}
	snapshots, err := s.list(ctx, "projects/"+live.Project+"/global/snapshots")
	for _, snapshot := range snapshots {
		if ours[pathOf(snapshot.SourceDisk)] && snapshot.notes()["created-by"] == "pd.csi.storage.gke.io" {
			found = append(found, leftoverOf(cloud.Snapshot, live, snapshot, ""))
		}
	}
	return found, err
}

// LeftoverExists implements cloud.Operator.
func (s *session) LeftoverExists(ctx context.Context, leftover cloud.Leftover) (bool, error) {
	found, err := s.get(ctx, s.compute, leftover.ID)
	return found != nil, err
}

// DeleteLeftover implements cloud.Operator. A load balancer goes with its target pool and its firewall rules, which
// would keep the network from being deleted.
func (s *session) DeleteLeftover(ctx context.Context, leftover cloud.Leftover) error {
	found, err := s.get(ctx, s.compute, leftover.ID)
	if found == nil {
		return err
	}
	parts := []string{leftover.ID}
	if leftover.Kind == cloud.LoadBalancer {
		firewalls, err := s.list(ctx, "projects/"+projectOf(leftover.ID)+"/global/firewalls")
		if err != nil {
			return err
		}
		for _, firewall := range firewalls {
			if firewall.opens(*found) {
				parts = append(parts, pathOf(firewall.SelfLink))
			}
		}
		if strings.Contains(found.Target, "/targetPools/") {
			parts = append(parts, pathOf(found.Target))
		}
	}
	for _, part := range parts {
		if err := s.remove(ctx, part); err != nil {
			return err
		}
	}
	return nil
}
