package digitalocean

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/digitalocean/godo"

	"github.com/kfctl/kfctl/internal/cloud"
)

// Leftovers implements cloud.Operator.
func (s *session) Leftovers(ctx context.Context, live *cloud.Live) ([]cloud.Leftover, error) {
	associated, err := ask(ctx, s, "list the cluster's load balancers and volumes", func(ctx context.Context) (*godo.KubernetesAssociatedResources, *godo.Response, error) {
		return s.client.Kubernetes.ListAssociatedResourcesForDeletion(ctx, live.ID)
	})
	if err != nil {
		return nil, err
	}
	var leftovers []cloud.Leftover
	add := func(kind cloud.LeftoverKind, resources []*godo.AssociatedResource) {
		for _, resource := range resources {
			leftovers = append(leftovers, cloud.Leftover{Kind: kind, ID: resource.ID, Name: resource.Name, Region: live.Region})
		}
	}
	add(cloud.LoadBalancer, associated.LoadBalancers)
	add(cloud.Snapshot, associated.VolumeSnapshots)
	add(cloud.Volume, associated.Volumes)
	return leftovers, nil
}

// LeftoverExists implements cloud.Operator.
func (s *session) LeftoverExists(ctx context.Context, leftover cloud.Leftover) (bool, error) {
	err := s.sendLeftover(ctx, "read", http.MethodGet, leftover)
	if statusOf(err) == http.StatusNotFound {
		return false, nil
	}
	return err == nil, err
}

// DeleteLeftover implements cloud.Operator. It waits for a volume to come off the deleted cluster's nodes.
func (s *session) DeleteLeftover(ctx context.Context, leftover cloud.Leftover) error {
	var refused error
	err := cloud.Poll(ctx, 5*time.Minute, func(ctx context.Context) (bool, error) {
		refused = s.sendLeftover(ctx, "delete", http.MethodDelete, leftover)
		return statusOf(refused) != http.StatusConflict, nil
	})
	switch {
	case err != nil:
		return fmt.Errorf("%w: %w", refused, err)
	case statusOf(refused) == http.StatusNotFound:
		return nil
	default:
		return refused
	}
}

func (s *session) sendLeftover(ctx context.Context, verb, method string, leftover cloud.Leftover) error {
	collection := map[cloud.LeftoverKind]string{cloud.LoadBalancer: "load_balancers", cloud.Volume: "volumes", cloud.Snapshot: "snapshots"}[leftover.Kind]
	purpose := fmt.Sprintf("%s %s %s", verb, leftover.Kind, leftover.ID)
	_, err := send[struct{}](ctx, s, purpose, method, "/v2/"+collection+"/"+url.PathEscape(leftover.ID), nil)
	return err
}
