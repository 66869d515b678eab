// Package adapters registers the clouds.
package adapters

import (
	"github.com/kfctl/kfctl/internal/cloud"
)

// All is every cloud that kfctl provisions.
func All() []cloud.Adapter {
	return []cloud.Adapter{}
}
