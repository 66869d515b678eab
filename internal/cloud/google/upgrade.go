package google

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	pb "cloud.google.com/go/container/apiv1/containerpb"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/finding"
	"github.com/kfctl/kfctl/internal/spec"
	"github.com/kfctl/kfctl/internal/versions"
)

// NextVersion implements cloud.Operator.
func (s *session) NextVersion(ctx context.Context, live *cloud.Live, target versions.Version) (versions.Version, error) {
	if live.Version.Compare(target) >= 0 {
		return versions.Version{}, nil
	}
	step := target
	if next := live.Version.Minor.Add(1); next.Before(target.Minor) {
		step = next.Version()
	}
	offer, err := s.Offer(ctx, cloud.Scope{Region: live.Region, Project: live.Project})
	if err != nil {
		return versions.Version{}, err
	}
	build, offered := offer.Resolve(step, live.Channel)
	if !offered {
		return versions.Version{}, fault.Refuse("GKE has no step from %s to %s: the %s channel in %s offers %s",
			live.Version, step, live.Channel, live.Region, cmp.Or(versions.Join(offer.Minors(live.Channel)), "nothing")).
			Fix("Pick a version from kfctl versions list --cloud google, or change channel: in cluster.yaml and apply that first.")
	}
	return build.Version, nil
}

// Readiness implements cloud.Operator.
func (s *session) Readiness(_ context.Context, c *spec.Cluster, live *cloud.Live, target versions.Minor) ([]finding.Finding, error) {
	cluster := native(live)
	var findings []finding.Finding
	add := func(status finding.Status, fix, format string, args ...any) {
		about := finding.Finding{Kind: finding.KindReadiness, Cloud: cloudName, Subject: c.Name, Version: target.String(), Source: finding.SourceAPI, Fix: fix}
		findings = append(findings, about.With(status, fmt.Sprintf(format, args...)))
	}
	for _, condition := range cluster.GetConditions() {
		add(finding.StatusOutOfRange, "look at the cluster in the Google Cloud console", "GKE reports: %s", condition.GetMessage())
	}
	autopilot := cluster.GetAutopilot().GetEnabled()
	for _, pool := range cluster.GetNodePools() {
		name, image := poolKey(pool), strings.ToLower(pool.GetConfig().GetImageType())
		if image != "" && !strings.HasSuffix(image, "_containerd") {
			add(finding.StatusBroken, "set the pool's image to "+defaultImage, "pool %s runs the image %s, and GKE has had only containerd images since 1.24", name, image)
		}
		if pool.GetConfig().GetEffectiveCgroupMode() == pb.NodeConfig_EFFECTIVE_CGROUP_MODE_V1 && !target.Before(versions.Minor{Major: 1, Minor: 35}) {
			add(finding.StatusBroken, "move the pool to cgroup v2, or replace it with a new pool", "pool %s uses cgroup v1, which GKE drops in 1.35", name)
		}
		if runs := versionOf(pool.GetVersion()); autopilot && !runs.IsZero() && runs.Minor.Add(nodeSkew).Before(live.Version.Minor.Add(1)) && live.Version.Minor.Before(target) {
			add(finding.StatusBroken, "wait for GKE to upgrade the nodes", "Autopilot's pool %s still runs %s, and may trail by only %d minors", name, runs.Minor, nodeSkew)
		}
	}
	return findings, nil
}

// UpgradeNodes implements cloud.Operator. An upgrade that failed stays failed for this session, rather than
// draining nodes again and again.
func (s *session) UpgradeNodes(ctx context.Context, live *cloud.Live) error {
	type upgrade struct{ what, pool, operation string }
	moved := ""
	if stored, ok := s.upgrades.Load(live.ID); ok {
		last, _ := stored.(upgrade)
		done, err := s.finished(ctx, live, last.what, last.operation)
		if !done || err != nil {
			return err
		}
		s.upgrades.Delete(live.ID)
		// It may have finished since the cluster was read.
		moved = last.pool
	}
	pools := standardPools(native(live))
	trailing := slices.IndexFunc(pools, func(pool *pb.NodePool) bool {
		return pool.GetName() != moved && versionOf(pool.GetVersion()).Compare(live.Version) < 0
	})
	if trailing < 0 || slices.ContainsFunc(pools, func(pool *pb.NodePool) bool {
		return pool.GetName() != moved && pool.GetStatus() == pb.NodePool_RECONCILING
	}) {
		return nil
	}
	pool := pools[trailing]
	what := fmt.Sprintf("upgrade pool %s to %s", poolKey(pool), live.Version)
	operation, err := s.start(ctx, what, func(ctx context.Context) (*pb.Operation, error) {
		return s.gke.UpdateNodePool(ctx, &pb.UpdateNodePoolRequest{
			Name: poolPath(live, pool), NodeVersion: live.Version.String(), ImageType: pool.GetConfig().GetImageType(),
		})
	})
	if operation != nil {
		s.upgrades.Store(live.ID, upgrade{what: what, pool: pool.GetName(), operation: operation.GetName()})
	}
	return err
}
