resource "google_service_account" "nodes" {
  count = var.node_account.id == null ? 0 : 1

  account_id   = var.node_account.id
  display_name = "Nodes of the GKE cluster ${var.name}"
  description  = local.claim_description

  lifecycle {
    ignore_changes = [description]
  }
}

resource "google_project_iam_member" "nodes" {
  for_each = var.node_account.roles

  project = var.account
  role    = each.key
  member  = "serviceAccount:${google_service_account.nodes[0].email}"
}

locals {
  node_account = var.node_account.id == null ? var.node_account.email : google_service_account.nodes[0].email
  # The account's roles are the limit, not its scopes.
  node_scopes = ["https://www.googleapis.com/auth/cloud-platform"]
}
