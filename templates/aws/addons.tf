locals {
  # A node is not ready without these, and the others are not ready without a node.
  before_nodes = ["vpc-cni", "kube-proxy", "eks-pod-identity-agent"]
}

# These are made alongside the nodes. A dependency would pass the nodes' create_before_destroy on to them, and a
# failed add-on could then not be replaced.
resource "aws_eks_addon" "before_nodes" {
  for_each = { for name, addon in var.addons : name => addon if contains(local.before_nodes, name) }

  cluster_name                = aws_eks_cluster.this.name
  addon_name                  = each.key
  addon_version               = each.value.version
  configuration_values        = each.value.configuration
  service_account_role_arn    = each.value.irsa_role
  resolve_conflicts_on_create = "OVERWRITE"
  resolve_conflicts_on_update = "PRESERVE"
  tags                        = merge(var.tags, each.value.tags, local.claim)
  # Nodes that outlive their CNI leave network interfaces behind, which hold the subnets.
  preserve = true

  dynamic "pod_identity_association" {
    for_each = merge(each.value.pod_identity, { for account, job in each.value.own_roles : account => aws_iam_role.this[job].arn })
    content {
      service_account = pod_identity_association.key
      role_arn        = pod_identity_association.value
    }
  }
}

resource "aws_eks_addon" "after_nodes" {
  for_each = { for name, addon in var.addons : name => addon if !contains(local.before_nodes, name) }

  cluster_name                = aws_eks_cluster.this.name
  addon_name                  = each.key
  addon_version               = each.value.version
  configuration_values        = each.value.configuration
  service_account_role_arn    = each.value.irsa_role
  resolve_conflicts_on_create = "OVERWRITE"
  resolve_conflicts_on_update = "PRESERVE"
  tags                        = merge(var.tags, each.value.tags, local.claim)

  dynamic "pod_identity_association" {
    for_each = merge(each.value.pod_identity, { for account, job in each.value.own_roles : account => aws_iam_role.this[job].arn })
    content {
      service_account = pod_identity_association.key
      role_arn        = pod_identity_association.value
    }
  }

  depends_on = [aws_eks_addon.before_nodes, aws_eks_node_group.this]
}
