package scan

import (
	"strings"

	"github.com/kfctl/kfctl/internal/scan/flow"
)

// target is a cluster or a node pool, with all that its settings could be.
type target struct {
	cloud   string
	isPool  bool
	address string
	// declared is the block that makes it, and called the block in the root module that leads there.
	declared, called flow.Literal
	// sure marks one that is certainly made, and whose settings are all in view, so that a missing pin is a finding.
	sure bool
	// silent marks one whose block has no version argument at all.
	silent bool
	// names are a cluster's own, or those of the cluster that a pool is for.
	names, versions, channels, autoUpgrade, images flow.Values
	pools                                          []*target
	sorted                                         *settings
}

// shape says where a resource keeps its settings. Each is a list of dotted paths.
type shape struct {
	cloud                                      string
	isPool                                     bool
	name, version, channel, autoUpgrade, image string
	// inline is the shape of the node pools that a cluster holds within itself.
	inline *shape
}

func resourceShape(kind string) (shape, bool) {
	switch kind {
	case "aws_eks_cluster", "awscc_eks_cluster":
		return shape{cloud: "aws", name: "name", version: "version"}, true
	case "aws_eks_node_group", "awscc_eks_nodegroup":
		return shape{cloud: "aws", isPool: true, name: "cluster_name", version: "version", image: "ami_type"}, true
	case "google_container_cluster":
		pool := shape{isPool: true, version: "node_version node_pool.version", autoUpgrade: "node_pool.management.auto_upgrade"}
		return shape{cloud: "google", name: "name", version: "min_master_version", channel: "release_channel.channel", inline: &pool}, true
	case "google_container_node_pool":
		return shape{cloud: "google", isPool: true, name: "cluster", version: "version", autoUpgrade: "management.auto_upgrade"}, true
	case "digitalocean_kubernetes_cluster":
		return shape{cloud: "digitalocean", name: "name", version: "version", autoUpgrade: "auto_upgrade"}, true
	case "azurerm_kubernetes_cluster":
		pool := shape{isPool: true, version: "default_node_pool.orchestrator_version"}
		return shape{cloud: "azure", name: "name", version: "kubernetes_version", inline: &pool}, true
	case "azurerm_kubernetes_cluster_node_pool":
		return shape{cloud: "azure", isPool: true, version: "orchestrator_version"}, true
	case "Microsoft.ContainerService/managedClusters":
		pool := shape{isPool: true, version: "body.properties.agentPoolProfiles.orchestratorVersion"}
		return shape{cloud: "azure", name: "name", version: "body.properties.kubernetesVersion", inline: &pool}, true
	case "Microsoft.ContainerService/managedClusters/agentPools":
		return shape{cloud: "azure", isPool: true, version: "body.properties.orchestratorVersion"}, true
	case "linode_lke_cluster":
		return shape{cloud: "linode", name: "label", version: "k8s_version"}, true
	case "linode_lke_node_pool":
		return shape{cloud: "linode", isPool: true, version: "k8s_version"}, true
	case "vultr_kubernetes":
		return shape{cloud: "vultr", name: "label", version: "version"}, true
	case "civo_kubernetes_cluster":
		return shape{cloud: "civo", name: "name", version: "kubernetes_version"}, true
	}
	return shape{}, false
}

func eksctlShape() shape {
	pool := shape{isPool: true, image: "nodeGroups.amiFamily managedNodeGroups.amiFamily"}
	return shape{cloud: "aws", name: "metadata.name", version: "metadata.version", inline: &pool}
}

func (s shape) read(body flow.Values) *target {
	get := func(paths string) flow.Values {
		var values flow.Values
		for path := range strings.FieldsSeq(paths) {
			values = append(values, body.Get(strings.Split(path, ".")...)...)
		}
		return values
	}
	argument, _, _ := strings.Cut(s.version, ".")
	t := &target{
		cloud: s.cloud, isPool: s.isPool, sure: true, silent: !body.Has(argument),
		names: get(s.name), versions: get(s.version), channels: get(s.channel), autoUpgrade: get(s.autoUpgrade), images: get(s.image),
	}
	if s.inline != nil {
		t.pools = []*target{s.inline.read(body)}
	}
	return t
}
