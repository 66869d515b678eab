output "cluster_id" {
  description = "The cluster's ID."
  value       = digitalocean_kubernetes_cluster.this.id
}

output "endpoint" {
  description = "The API server's address."
  value       = digitalocean_kubernetes_cluster.this.endpoint
}
