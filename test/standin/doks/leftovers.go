package doks

import (
	"net/http"
	"time"
)

// leftover is a load balancer, volume or snapshot that Kubernetes made.
type leftover struct {
	ID   string `json:"id"`
	Name string `json:"name"`

	kind       string
	cluster    *cluster
	detachedAt time.Time // zero while the cluster exists
}

func (c *Cloud) listLeftovers(_ *http.Request, k *cluster) reply {
	byKind := map[string][]*leftover{}
	for _, l := range c.leftovers {
		if l.cluster == k {
			byKind[l.kind] = append(byKind[l.kind], l)
		}
	}
	return ok(object{"load_balancers": byKind["load_balancer"], "volumes": byKind["volume"], "volume_snapshots": byKind["snapshot"]})
}

func (c *Cloud) serveLeftover(kind string) func(*http.Request) reply {
	return func(r *http.Request) reply {
		l := find(c.leftovers, func(l *leftover) bool { return l.kind == kind && l.ID == r.PathValue("id") })
		switch {
		case l == nil:
			return notFound()
		case r.Method != http.MethodDelete:
			return ok(object{kind: l})
		case kind == "volume" && (l.detachedAt.IsZero() || time.Now().Before(l.detachedAt)):
			return refuse(http.StatusConflict, "the volume is attached to a Droplet")
		}
		c.leftovers = remove(c.leftovers, l)
		return reply{status: http.StatusNoContent}
	}
}
