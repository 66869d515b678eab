// Package templates embeds the Terraform that kfctl renders: the files of common/, and of one folder a cloud.
package templates

import "embed"

// FS holds the folders.
//
//go:embed */*.tf
var FS embed.FS
