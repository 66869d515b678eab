# A new description would replace a network, so after an import it keeps the claim that it was made with.

resource "google_compute_network" "this" {
  count = var.network.create ? 1 : 0

  name                    = var.network.name
  description             = local.claim_description
  auto_create_subnetworks = false

  lifecycle {
    ignore_changes = [description]
  }
}

resource "google_compute_subnetwork" "this" {
  count = var.network.create ? 1 : 0

  name                     = var.network.subnetwork
  description              = local.claim_description
  region                   = var.region
  network                  = google_compute_network.this[0].id
  ip_cidr_range            = var.network.node_cidr
  private_ip_google_access = true

  secondary_ip_range {
    range_name    = var.network.pods_range
    ip_cidr_range = var.network.pod_cidr
  }

  lifecycle {
    # GKE adds ranges of its own.
    ignore_changes = [description, secondary_ip_range]
  }
}

locals {
  network    = var.network.create ? google_compute_network.this[0].id : var.network.name
  subnetwork = var.network.create ? google_compute_subnetwork.this[0].id : var.network.subnetwork
}

resource "google_compute_router" "this" {
  count = var.nat == null ? 0 : 1

  name        = var.nat
  description = local.claim_description
  region      = var.region
  network     = local.network

  lifecycle {
    ignore_changes = [description]
  }
}

resource "google_compute_router_nat" "this" {
  count = var.nat == null ? 0 : 1

  name                               = var.nat
  region                             = var.region
  router                             = google_compute_router.this[0].name
  nat_ip_allocate_option             = "AUTO_ONLY"
  source_subnetwork_ip_ranges_to_nat = "LIST_OF_SUBNETWORKS"

  # All pods of a node share its ports, and the fixed 64 soon run out.
  enable_dynamic_port_allocation      = true
  enable_endpoint_independent_mapping = false

  subnetwork {
    name                    = local.subnetwork
    source_ip_ranges_to_nat = ["ALL_IP_RANGES"]
  }

  log_config {
    enable = true
    filter = "ERRORS_ONLY"
  }

  lifecycle {
    ignore_changes = [max_ports_per_vm]
  }
}
