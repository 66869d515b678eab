package google

import (
	"path"
	"strings"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/spec"
)

const (
	ownLabelPrefix = "kfctl-"
	// poolLabel holds a pool's name in cluster.yaml, on each pool that kfctl made.
	poolLabel = ownLabelPrefix + "pool"
	// initialPool is that label's value on the pool that a Standard cluster starts with.
	initialPool = "_initial"
	// floorLabel holds the version that was last asked for.
	floorLabel   = ownLabelPrefix + "version-floor"
	ownPodsRange = "pods"
)

// names are the paths of what the template makes around a cluster. They follow from its name alone, so what a failed
// run left can be found without state.
type names struct {
	network, subnet, router string
	accountID, accountEmail string
}

func namesOf(c *spec.Cluster) names {
	regional := regionPath(c.Project, c.Region)
	// An account's ID has at most 30 characters.
	id := strings.TrimRight(c.Name[:min(len(c.Name), 19)], "-") + "-nodes-" + cloud.Fingerprint(c.Name)
	emailProject := c.Project
	if domain, project, scoped := strings.Cut(c.Project, ":"); scoped {
		emailProject = project + "." + domain
	}
	return names{
		network:   "projects/" + c.Project + "/global/networks/" + c.Name + "-network",
		subnet:    regional + "/subnetworks/" + c.Name + "-nodes",
		router:    regional + "/routers/" + c.Name + "-nat",
		accountID: id, accountEmail: id + "@" + emailProject + ".iam.gserviceaccount.com",
	}
}

func (n names) accountPath(project string) string {
	return "projects/" + project + "/serviceAccounts/" + n.accountEmail
}

func regionPath(project, location string) string {
	return "projects/" + project + "/regions/" + regionOf(location)
}

// networkPaths are the network and subnet that the settings ask for.
func networkPaths(c *spec.Cluster) (network, subnet string) {
	g := settingsOf(c)
	if g.ownsNetwork() {
		own := namesOf(c)
		return own.network, own.subnet
	}
	network, subnet = g.Network, g.Subnetwork
	if !strings.Contains(network, "/") {
		network = "projects/" + c.Project + "/global/networks/" + network
	}
	if !strings.Contains(subnet, "/") {
		subnet = regionPath(projectOf(network), c.Region) + "/subnetworks/" + subnet
	}
	return network, subnet
}

// shortPath is a resource's name if it is in the cluster's own project.
func shortPath(c *spec.Cluster, resourcePath string) string {
	if resourcePath != "" && projectOf(resourcePath) == c.Project {
		return path.Base(resourcePath)
	}
	return resourcePath
}

// claim is the claim in a resource's description: empty if it is missing, or if kfctl did not make it.
func (r *resource) claim() string {
	if r == nil {
		return ""
	}
	if claim, ok := strings.CutPrefix(r.Description, cloud.ClaimKey+":"); ok {
		return claim
	}
	return ""
}
