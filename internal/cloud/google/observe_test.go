package google

import (
	"net/http"
	"strings"
	"testing"

	pb "cloud.google.com/go/container/apiv1/containerpb"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/versions"
	"github.com/kfctl/kfctl/test/rig"
	"github.com/kfctl/kfctl/test/standin"
	"github.com/kfctl/kfctl/test/standin/gke"
)

func TestOfferKeepsChannelsApart(t *testing.T) {
	f := newFixture(t)
	f.api.OfferIn(pb.ReleaseChannel_STABLE, "1.34.9-gke.1", "1.35.1-gke.1")
	f.api.OfferIn(pb.ReleaseChannel_RAPID, "1.37.0-gke.1", "1.38.0-gke.5+preview")
	offer, err := f.Offer(t.Context(), cloud.Scope{})
	rig.Check(t, err)
	for channel, want := range map[string]string{"stable": "1.34, 1.35", "rapid": "1.37", versions.NoChannel: "1.35, 1.36, 1.37"} {
		rig.Equal(t, channel, versions.Join(offer.Minors(channel)), want)
	}
	_, err = f.Offer(t.Context(), cloud.Scope{Region: "us-central9"})
	rig.Fails(t, err, fault.Refused, "us-central9", "europe-west4")
}

func TestRetriesAreBounded(t *testing.T) {
	f := newFixture(t)
	f.api.Server().Inject(func(*http.Request) standin.Fault { return standin.Fault{Status: http.StatusServiceUnavailable} })
	_, err := f.Offer(t.Context(), cloud.Scope{})
	rig.Fails(t, err, fault.Unchecked, "HTTP 503")
	rig.Equal(t, "requests", len(f.api.Server().Requests()), attempts)
}

func TestUnreadZoneIsNeverTakenAsEmpty(t *testing.T) {
	f := newFixture(t)
	f.api.AddCluster("prod", "us-east1-b", "1.36")
	f.api.AddCluster("other", "europe-west1", "1.36")
	f.api.LoseZones("us-east1-b")
	_, err := f.Find(t.Context(), cloud.Scope{Region: "us-east1-b"}, "prod")
	rig.Fails(t, err, fault.Unchecked, "us-east1-b")
	fleet, err := f.Fleet(t.Context(), cloud.Scope{})
	rig.Check(t, err)
	rig.Equal(t, "clusters and unread zones", []int{len(fleet.Clusters), len(fleet.Unread)}, []int{1, 1})
}

func TestFindHasGKEsOwnDateAndNeedsNoOtherAPI(t *testing.T) {
	f := newFixture(t)
	f.api.AddCluster("prod", "", "1.36")
	f.api.EndSupport("1.36", "2027-09-30T00:00:00Z")
	f.api.Server().Inject(func(r *http.Request) (trouble standin.Fault) {
		if strings.HasPrefix(r.URL.Path, "/compute/") {
			trouble.Status = http.StatusForbidden
		}
		return trouble
	})
	rig.Equal(t, "end of support", f.Live().EndOfSupport.ISO(), "2027-09-30")
	_, err := f.complete("")
	rig.Fails(t, err, fault.Unchecked, "instanceGroupManagers")
}

func TestAccessUsesTheNameWhereThereIsNoAddress(t *testing.T) {
	f := newFixture(t)
	f.api.AddCluster("prod", "", "1.36")
	f.api.Edit("prod", func(c *pb.Cluster) { c.ControlPlaneEndpointsConfig.IpEndpointsConfig.Enabled = new(false) })
	access, err := f.Access(t.Context(), f.Live())
	rig.Check(t, err)
	rig.Equal(t, "access by name", strings.HasSuffix(access.Server, ".gke.invalid") && access.CA == nil, true)
}

func TestLeftoversLeaveOutWhatIsNotTheClustersOwn(t *testing.T) {
	f := newFixture(t)
	f.api.AddCluster("prod", "", "1.36")
	balancer, volume := f.api.AddLeftovers("prod")
	labels := func(kind, location string) map[string]string {
		return map[string]string{kind: "", "goog-k8s-cluster-name": "prod", "goog-k8s-cluster-location": location}
	}
	f.api.Put("zones/us-central1-a/disks/boot", map[string]any{"labels": labels("goog-gke-node", gke.Region)})
	f.api.Put("zones/us-central1-a/disks/namesake", map[string]any{"labels": labels("goog-gke-volume", "us-central1-a")})
	f.api.Put("zones/us-central1-a/disks/earlier", map[string]any{"labels": labels("goog-gke-volume", gke.Region), "creationTimestamp": "2001-01-01T00:00:00.000-08:00"})
	f.api.Put("global/snapshots/backup", map[string]any{"sourceDisk": volume})
	f.api.Put("global/snapshots/csi", map[string]any{"sourceDisk": volume, "description": `{"storage.gke.io/created-by":"pd.csi.storage.gke.io"}`})
	leftovers, err := f.Leftovers(t.Context(), f.Live())
	rig.Check(t, err)
	var ids []string
	for _, leftover := range leftovers {
		ids = append(ids, leftover.ID)
	}
	rig.Equal(t, "leftovers", ids, []string{balancer, volume, "projects/" + gke.Project + "/global/snapshots/csi"})

	rig.Check(t, f.DeleteLeftover(t.Context(), leftovers[0]))
	inventory := strings.Join(f.api.Inventory(), "\n")
	rig.Equal(t, "parts of the load balancer remain", strings.Contains(inventory, "firewall") || strings.Contains(inventory, "targetPool"), false)
}
