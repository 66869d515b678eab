package digitalocean

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"time"

	"github.com/digitalocean/godo"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/finding"
	"github.com/kfctl/kfctl/internal/spec"
	"github.com/kfctl/kfctl/internal/versions"
)

// NextVersion implements cloud.Operator. It goes by the cluster's own list, which holds the next minor only once
// the cluster has the patches that DigitalOcean requires.
func (s *session) NextVersion(ctx context.Context, live *cloud.Live, target versions.Version) (versions.Version, error) {
	if live.Version.Compare(target) >= 0 || target.Matches(live.Version) {
		return versions.Version{}, nil
	}
	listed, err := ask(ctx, s, "list the cluster's upgrades", func(ctx context.Context) ([]*godo.KubernetesVersion, *godo.Response, error) {
		return s.client.Kubernetes.GetUpgrades(ctx, live.ID)
	})
	if err != nil {
		return versions.Version{}, err
	}
	builds := buildsOf(listed)
	for _, build := range slices.Backward(builds) {
		oneStep := build.Compare(live.Version) > 0 && !live.Version.Minor.Add(1).Before(build.Minor)
		if oneStep && (target.Matches(build) || build.Compare(target) < 0) {
			return build, nil
		}
	}
	return versions.Version{}, fault.Refuse("DigitalOcean has no step from %s toward %s for cluster %s; its upgrades are: %s",
		live.Version, target, live.Name, cmp.Or(versions.Join(builds), "none")).
		Fix("If the cluster is not running, wait until it is. kfctl versions list --cloud digitalocean shows what is offered.")
}

// UpgradeNodes implements cloud.Operator. DigitalOcean replaces the nodes as part of the cluster's upgrade.
func (*session) UpgradeNodes(context.Context, *cloud.Live) error { return nil }

// lintRun is clusterlint's answer. godo's own type does not say whether the run is over.
type lintRun struct {
	ID          string                        `json:"run_id"`
	CompletedAt time.Time                     `json:"completed_at"`
	Diagnostics []*godo.ClusterlintDiagnostic `json:"diagnostics"`
}

// Readiness implements cloud.Operator, with a fresh run of DigitalOcean's clusterlint.
func (s *session) Readiness(ctx context.Context, _ *spec.Cluster, live *cloud.Live, _ versions.Minor) ([]finding.Finding, error) {
	endpoint := clusterPath(live.ID) + "/clusterlint"
	run, err := send[lintRun](ctx, s, "start clusterlint", http.MethodPost, endpoint, map[string]any{"include_groups": []string{"doks"}})
	if err != nil {
		return nil, err
	}
	endpoint += "?run_id=" + url.QueryEscape(run.ID)
	err = cloud.Poll(ctx, 2*time.Minute, func(ctx context.Context) (_ bool, err error) {
		if run, err = send[lintRun](ctx, s, "read its results", http.MethodGet, endpoint, nil); statusOf(err) == http.StatusNotFound {
			return false, nil
		}
		return !run.CompletedAt.IsZero(), err
	})
	if err != nil {
		return nil, fault.New(fault.Unchecked, "clusterlint: %w", err)
	}
	var findings []finding.Finding
	for _, diagnostic := range run.Diagnostics {
		if diagnostic.Severity != "suggestion" {
			findings = append(findings, lintFinding(live, diagnostic))
		}
	}
	return findings, nil
}

func lintFinding(live *cloud.Live, diagnostic *godo.ClusterlintDiagnostic) finding.Finding {
	found := finding.Finding{
		Kind: finding.KindReadiness, Cloud: cloudName, Subject: live.Name, Source: finding.SourceAPI,
		Fix: "follow the advice for " + diagnostic.CheckName + " in https://github.com/digitalocean/clusterlint/blob/master/checks.md",
	}.With(finding.StatusBroken, fmt.Sprintf("clusterlint %s: %s", diagnostic.CheckName, diagnostic.Message))
	if object := diagnostic.Object; object != nil {
		found.Subject = object.Kind + " " + path.Join(object.Namespace, object.Name)
	}
	if diagnostic.Severity == "warning" {
		found.Severity = finding.SeverityWarning
	}
	return found
}
