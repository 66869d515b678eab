package cloud

import (
	"fmt"
	"strings"
)

// Keyed is the address of one instance of a resource that has for_each.
func Keyed(resource, key string) string { return fmt.Sprintf("%s[%q]", resource, key) }

// PoolKey is the key in the address of one of the template's pools.
func PoolKey(address string) string {
	_, key, _ := strings.Cut(strings.TrimSuffix(address, `"]`), `.this["`)
	return key
}
