# These hooks ask no cloud, so they are quick and need no login.
- id: kfctl-versions-check
  name: kfctl versions check
  description: Judge the pins in versions.yaml and the holds under clusters/
  language: golang
  entry: kfctl versions check --offline
  files: (^|/)(versions|cluster)\.yaml$
  pass_filenames: false

- id: kfctl-versions-scan
  name: kfctl versions scan
  description: Judge the Kubernetes versions in Terraform, OpenTofu, Terragrunt and eksctl files
  language: golang
  entry: kfctl versions scan --offline
  files: \.((tf|tofu|tfvars)(\.json)?|hcl|ya?ml)$
  pass_filenames: false
