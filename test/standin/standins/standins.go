// Package standins starts a stand-in by its cloud's name.
package standins

import (
	"github.com/kfctl/kfctl/test/standin"
	"github.com/kfctl/kfctl/test/standin/doks"
	"github.com/kfctl/kfctl/test/standin/eks"
	"github.com/kfctl/kfctl/test/standin/gke"
)

// New panics for a cloud that has no stand-in, which is a fault in the test.
func New(cloud string) standin.Cloud {
	switch cloud {
	case "aws":
		return eks.New()
	case "digitalocean":
		return doks.New()
	case "google":
		return gke.New()
	}
	panic(cloud + " has no stand-in")
}
