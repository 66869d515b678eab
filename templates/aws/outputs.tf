output "endpoint" {
  description = "The API server's address."
  value       = aws_eks_cluster.this.endpoint
}

output "vpc_id" {
  description = "The VPC that the cluster runs in."
  value       = aws_eks_cluster.this.vpc_config[0].vpc_id
}

output "cluster_security_group_id" {
  description = "The security group that EKS gives the control plane and the nodes."
  value       = aws_eks_cluster.this.vpc_config[0].cluster_security_group_id
}
