output "cluster_id" {
  description = "The cluster's path."
  value       = google_container_cluster.this.id
}

output "network" {
  description = "The cluster's network."
  value       = local.network
}

output "subnetwork" {
  description = "The nodes' subnet."
  value       = local.subnetwork
}

output "node_service_account" {
  description = "The nodes' service account."
  value       = local.node_account
}
