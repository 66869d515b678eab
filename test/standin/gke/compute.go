package gke

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kfctl/kfctl/test/standin"
)

const (
	computeLink = "https://www.googleapis.com/compute/v1/"
	// pageSize is small, so that a client that reads one page goes wrong.
	pageSize = 4
)

func regions() []string {
	return []string{"asia-east1", "europe-west1", "europe-west4", Region, "us-east1", "us-west1"}
}

func regionOf(location string) string {
	return strings.Join(strings.SplitN(location+"-", "-", 3)[:2], "-")
}

func zonesOf(region string) []string {
	letters := map[string]string{Region: "abcf", "europe-west1": "bcd", "us-east1": "bcd"}[region]
	if letters == "" {
		letters = "abc"
	}
	var zones []string
	for _, letter := range letters {
		zones = append(zones, region+"-"+string(letter))
	}
	return zones
}

func isLocation(location string) bool {
	region := regionOf(location)
	return slices.Contains(regions(), region) && (location == region || slices.Contains(zonesOf(region), location))
}

func isARM(size string) bool { return strings.HasPrefix(size, "t2a-") }

// sizesIn has ARM machines in only some zones, as Compute Engine does.
func sizesIn(zone string) []string {
	sizes := []string{"e2-medium", "e2-small", "e2-standard-2", "e2-standard-4", "e2-standard-8", "n2-standard-4"}
	if regionOf(zone) == Region && zone != Region+"-c" {
		sizes = append(sizes, "t2a-standard-2")
	}
	return sizes
}

func (c *Cloud) addDefaultNetwork() {
	const network = projectPath + "/global/networks/default"
	c.put(network, object{"autoCreateSubnetworks": true})
	for i, region := range regions() {
		c.put(projectPath+"/regions/"+region+"/subnetworks/default", object{"network": computeLink + network, "ipCidrRange": fmt.Sprintf("10.%d.0.0/20", 128+i)})
	}
}

// put keeps a resource with the fields that the server adds.
func (c *Cloud) put(key string, fields object) {
	resource := object{"id": strconv.Itoa(c.next()), "name": path.Base(key), "selfLink": computeLink + key, "creationTimestamp": now()}
	if place := path.Dir(path.Dir(key)); strings.Contains(place, "/regions/") {
		resource["region"] = computeLink + place
	}
	if strings.Contains(key, "/networks/") {
		resource["routingConfig"], resource["networkFirewallPolicyEnforcementOrder"] = object{"routingMode": "REGIONAL"}, "AFTER_CLASSIC_FIREWALL"
	}
	maps.Copy(resource, fields)
	if network, ok := resource["network"].(string); ok {
		resource["network"] = computeLink + network[max(strings.Index(network, "projects/"), 0):]
	}
	c.compute[key] = resource
}

func (c *Cloud) routeCompute(mux *http.ServeMux) {
	const root = "/compute/v1/projects/{project}/"
	c.route(mux, "GET "+root+"regions", func(r *http.Request) any {
		var items []object
		for _, region := range regions() {
			var zones []string
			for _, zone := range zonesOf(region) {
				zones = append(zones, computeLink+projectPath+"/zones/"+zone)
			}
			items = append(items, object{"name": region, "description": region, "status": "UP", "zones": zones})
		}
		return page(r, items)
	})
	c.route(mux, "GET "+root+"zones/{zone}/machineTypes", func(r *http.Request) any {
		var items []object
		for _, size := range sizesIn(r.PathValue("zone")) {
			items = append(items, object{"name": size})
		}
		return page(r, items)
	})
	c.route(mux, "GET "+root+"aggregated/{kind}", c.listEverywhere)
	for _, place := range []string{"global/", "regions/{region}/", "zones/{zone}/"} {
		c.route(mux, root+place+"{kind}", c.serveCollection)
		c.route(mux, root+place+"{kind}/{name}", c.serveResource)
	}
}

func page(r *http.Request, items []object) object {
	items, next := standin.Page(items, r.URL.Query().Get("pageToken"), pageSize)
	if next == "" {
		return object{"items": items}
	}
	return object{"items": items, "nextPageToken": next}
}

func (c *Cloud) matching(match func(collection string) bool) []object {
	var items []object
	for _, key := range sortedKeys(c.compute) {
		if match(path.Dir(key)) {
			items = append(items, c.compute[key])
		}
	}
	return items
}

func (c *Cloud) listEverywhere(r *http.Request) any {
	kind := r.PathValue("kind")
	result := page(r, c.matching(func(collection string) bool { return path.Base(collection) == kind }))
	byPlace := map[string][]object{}
	items, _ := result["items"].([]object)
	for _, item := range items {
		place := path.Dir(path.Dir(strings.TrimPrefix(fmt.Sprint(item["selfLink"]), computeLink+projectPath+"/")))
		byPlace[place] = append(byPlace[place], item)
	}
	places := object{"regions/me-west1": object{"warning": object{"code": "NO_RESULTS_ON_PAGE"}}}
	for place, items := range byPlace {
		places[place] = object{kind: items}
	}
	result["items"] = places
	return result
}

func (c *Cloud) serveCollection(r *http.Request) any {
	collection := strings.TrimPrefix(r.URL.Path, "/compute/v1/")
	if r.Method == http.MethodGet {
		return page(r, c.matching(func(other string) bool { return other == collection }))
	}
	return withBody(r, func(fields *object) any {
		key := fmt.Sprintf("%s/%s", collection, (*fields)["name"])
		if c.compute[key] != nil {
			return refuse(http.StatusConflict, "The resource '%s' already exists", key)
		}
		if network, ok := (*fields)["network"].(string); ok && c.compute[projectPath+"/global/networks/"+path.Base(network)] == nil {
			return notFound(network)
		}
		c.put(key, *fields)
		return computeOperation(key, "RUNNING")
	})
}

// computeOperation is done by the time that anyone asks.
func computeOperation(key, status string) object {
	place, name := path.Dir(path.Dir(key)), "operation-"+path.Base(key)
	operation := object{"name": name, "status": status, "selfLink": computeLink + place + "/operations/" + name}
	if kind := path.Base(path.Dir(place)); kind == "regions" || kind == "zones" {
		operation[strings.TrimSuffix(kind, "s")] = computeLink + place
	}
	return operation
}

func (c *Cloud) serveResource(r *http.Request) any {
	key := strings.TrimPrefix(r.URL.Path, "/compute/v1/")
	switch resource := c.compute[key]; {
	case r.PathValue("kind") == "operations":
		return computeOperation(key, "DONE")
	case resource == nil:
		return notFound(key)
	case r.Method == http.MethodPatch:
		return withBody(r, func(fields *object) any {
			maps.Copy(resource, *fields)
			return computeOperation(key, "RUNNING")
		})
	case r.Method == http.MethodDelete:
		if user := c.userOf(key); user != "" {
			inUse := invalid("The resource '%s' is already being used by '%s'", key, user)
			inUse.reason = "resourceInUseByAnotherResource"
			return inUse
		}
		delete(c.compute, key)
		return computeOperation(key, "RUNNING")
	default:
		return resource
	}
}

func (c *Cloud) userOf(key string) string {
	for other, resource := range c.compute {
		if text, _ := json.Marshal(resource); other != key && strings.Contains(string(text), key+`"`) {
			return other
		}
	}
	for other, cluster := range c.clusters {
		if cluster.GetNetworkConfig().GetSubnetwork() == key {
			return other
		}
	}
	return ""
}
