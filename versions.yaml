# The Kubernetes version that each cloud's new clusters get.
# kfctl versions check judges these pins, and kfctl versions bump moves them.
schema: 1
warn_days: 90
clouds:
  aws: "1.36"
  digitalocean: "1.37"
  google:
    kubernetes: "1.36"
    channel: regular
