package google

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/googleapi"

	"github.com/kfctl/kfctl/internal/cloud"
)

// resource holds the fields that kfctl reads from any Compute Engine or IAM resource. Their generated clients would
// add tens of megabytes to kfctl for a dozen calls.
type resource struct {
	Name, SelfLink, Description, Status string
	CreationTimestamp                   time.Time
	Labels                              map[string]string
	Network                             string
	Zones                               []string                    // of a region
	TargetSize                          int                         // of an instance group
	IPCidrRange                         string                      // of a subnet
	SecondaryIPRanges                   []secondaryRange            // of a subnet
	Nats                                []natGateway                // of a router
	IPAddress, Target                   string                      // of a forwarding rule
	TargetTags                          []string                    // of a firewall rule
	SourceDisk                          string                      // of a snapshot
	Error                               *struct{ Errors []message } // of an operation
}

type message struct{ Message string }

type secondaryRange struct{ RangeName, IPCidrRange string }

type natGateway struct {
	Name, SourceSubnetworkIPRangesToNat string
	Subnetworks                         []struct{ Name string }
}

// pathOf cuts a link down to the form "projects/P/...".
func pathOf(link string) string {
	if _, rest, ok := strings.Cut(link, "projects/"); ok {
		return "projects/" + rest
	}
	return link
}

// projectOf is the project in a path or link.
func projectOf(link string) string {
	project, _, _ := strings.Cut(strings.TrimPrefix(pathOf(link), "projects/"), "/")
	return project
}

func send[T any](ctx context.Context, s *session, what, method, address string) (*T, error) {
	return ask(ctx, s, what, func(ctx context.Context) (*T, error) {
		request, err := http.NewRequestWithContext(ctx, method, address, nil)
		if err != nil {
			return nil, err
		}
		response, err := s.http.Do(request)
		if err != nil {
			return nil, err
		}
		defer func() { _ = response.Body.Close() }()
		if err := googleapi.CheckResponse(response); err != nil {
			return nil, err
		}
		answer := new(T)
		return answer, json.NewDecoder(response.Body).Decode(answer)
	})
}

// get returns nil for a resource that does not exist.
func (s *session) get(ctx context.Context, api, resourcePath string) (*resource, error) {
	found, err := send[resource](ctx, s, "read "+resourcePath, http.MethodGet, api+resourcePath)
	if isNotFound(err) {
		return nil, nil
	}
	return found, err
}

// eachPage visits the items of every page of a Compute Engine list.
func eachPage[Items any](ctx context.Context, s *session, collection string, visit func(Items) error) error {
	type page struct {
		Items         Items
		NextPageToken string
	}
	for query, seen := "", map[string]bool{}; !seen[query]; {
		seen[query] = true
		next, err := send[page](ctx, s, "list "+collection, http.MethodGet, s.compute+collection+query)
		if err != nil {
			return err
		}
		if err := visit(next.Items); err != nil || next.NextPageToken == "" {
			return err
		}
		query = "?pageToken=" + url.QueryEscape(next.NextPageToken)
	}
	return s.explain("list "+collection, errors.New("its pages repeat"))
}

func (s *session) list(ctx context.Context, collection string) ([]resource, error) {
	var all []resource
	err := eachPage(ctx, s, collection, func(items []resource) error {
		all = append(all, items...)
		return nil
	})
	return all, err
}

// listEverywhere lists one kind of resource over all of a project's zones and regions.
func (s *session) listEverywhere(ctx context.Context, project, kind string) ([]resource, error) {
	var all []resource
	err := eachPage(ctx, s, "projects/"+project+"/aggregated/"+kind, func(places map[string]map[string]json.RawMessage) error {
		for _, place := range slices.Sorted(maps.Keys(places)) {
			var items []resource
			if listed, ok := places[place][kind]; ok {
				if err := json.Unmarshal(listed, &items); err != nil {
					return s.explain("list "+kind, err)
				}
			}
			all = append(all, items...)
		}
		return nil
	})
	return all, err
}

// remove deletes a Compute Engine resource, if it is still there, and waits until that is done.
func (s *session) remove(ctx context.Context, resourcePath string) error {
	what := "delete " + path.Base(resourcePath)
	operation, err := send[resource](ctx, s, what, http.MethodDelete, s.compute+resourcePath)
	if isNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	return cloud.Poll(ctx, 10*time.Minute, func(ctx context.Context) (bool, error) {
		now, err := send[resource](ctx, s, what, http.MethodGet, s.compute+pathOf(operation.SelfLink))
		if err != nil {
			return false, err
		}
		if now.Error != nil && len(now.Error.Errors) > 0 {
			return false, failedTo(what, now.Error.Errors[0].Message)
		}
		return now.Status == "DONE", nil
	})
}
