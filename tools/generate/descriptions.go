package main

// describe is what an editor shows for a key, which is named after its Go type.
func describe(key string) string {
	return map[string]string{
		"versions.Layout.schema":    "The version of this file's format.",
		"versions.Layout.warn_days": "Warn this many days before support ends. The default is 90.",
		"versions.Layout.clouds":    "One Kubernetes pin for each cloud.",
		"versions.Layout.addons":    "What runs on the clusters, to be judged against each pin: name and version.",
		"versions.Layout.tools":     "Client tools such as kubectl, to be judged against each pin: name and version.",
		"versions.Pin.kubernetes":   `A minor such as "1.36", or an exact build where the cloud takes one. Never latest.`,
		"versions.Pin.region":       "Where to ask what is offered.",
		"versions.Pin.project":      "The Google project to ask in.",
		"versions.Pin.channel":      "The release channel of new clusters.",
		"versions.Pin.support":      "extended accepts the surcharge after standard support ends.",

		"spec.Cluster.schema":     "The version of this file's format.",
		"spec.Cluster.cloud":      "The cloud that runs the cluster.",
		"spec.Cluster.region":     "The cloud's region. A change would replace the cluster, so it is refused.",
		"spec.Cluster.account":    "The DigitalOcean team or AWS account that the cluster belongs in.",
		"spec.Cluster.project":    "The Google project that the cluster belongs in.",
		"spec.Cluster.kubernetes": "Holds this cluster at a version apart from its cloud's pin.",
		"spec.Cluster.channel":    "The cluster's release channel, on GKE.",
		"spec.Cluster.support":    "extended accepts the surcharge after standard support ends.",
		"spec.Cluster.state":      "Where Terraform's state lives: local, s3://, gs:// or postgres://. Change it with kfctl state move.",
		"spec.Cluster.tags":       "Tags for the cloud's resources.",
		"spec.Cluster.node_pools": "The groups of nodes.",
		"spec.Cluster.bootstrap":  "Manifests and charts to put in the cluster, in order.",

		"spec.Pool.name":    "Lower-case letters, digits and hyphens.",
		"spec.Pool.size":    "The cloud's name for the machine type.",
		"spec.Pool.count":   "A fixed number of nodes, over all zones. Give this, or min and max.",
		"spec.Pool.min":     "The fewest nodes when autoscaling, over all zones.",
		"spec.Pool.max":     "The most nodes when autoscaling, over all zones.",
		"spec.Pool.spot":    "Use cheaper machines that the cloud may take back.",
		"spec.Pool.image":   "The family of the nodes' image.",
		"spec.Pool.disk_gb": "The size of each node's disk.",
		"spec.Pool.labels":  "Kubernetes labels for the nodes.",
		"spec.Pool.taints":  "Kubernetes taints for the nodes.",
		"spec.Pool.tags":    "Tags for the pool's resources in the cloud.",

		"spec.Bootstrap.manifests": "A file, a folder or a kustomization, relative to this file.",
		"spec.Bootstrap.chart":     "A Helm chart.",
		"spec.Bootstrap.repo":      "The chart's repository.",
		"spec.Bootstrap.version":   "The chart's version.",
		"spec.Bootstrap.release":   "The name of the Helm release.",
		"spec.Bootstrap.namespace": "The namespace to install into.",
		"spec.Bootstrap.values":    "A file of values for the chart, relative to this file.",
	}[key]
}
