package google

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	pb "cloud.google.com/go/container/apiv1/containerpb"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/spec"
	"github.com/kfctl/kfctl/test/rig"
)

func TestCountsAreTotalsOverAllZones(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		zones := []string{"a", "b", "c", "d"}[:1+random.IntN(4)]
		least := random.IntN(10)
		pool := spec.Pool{Name: "a", Count: &least}
		if random.IntN(2) == 0 {
			pool = spec.Pool{Name: "a", Min: &least, Max: new(max(1, least+random.IntN(5)))}
		}
		values, err := valuesOfPool(&spec.Cluster{Name: "prod", Settings: &Settings{Zones: zones}, Pools: []spec.Pool{pool}}, 0, nil)
		switch spread := len(values.Zones); {
		case pool.Autoscaled():
			rig.Check(t, err)
			if start := *values.InitialCount * spread; start > *pool.Max || start == 0 && least > 0 || values.Count != nil {
				t.Fatalf("%d to %d nodes in %d zones start with %d", least, *pool.Max, len(zones), start)
			}
		case least > len(zones) && least%len(zones) != 0:
			rig.Fails(t, err, fault.Refused)
		default:
			rig.Check(t, err)
			rig.Equal(t, "nodes", *values.Count*spread, least)
		}
	}
}

func TestDerivedNamesAreOnesThatGoogleTakes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	account := regexp.MustCompile(`^[a-z][-a-z0-9]{4,28}[a-z0-9]$`)
	for range 500 {
		name := "a"
		for range random.IntN(39) {
			name += string("ab1-"[random.IntN(4)])
		}
		name += "z"
		if id := namesOf(&spec.Cluster{Name: name}).accountID; !account.MatchString(id) {
			t.Fatalf("%s gives the account %s", name, id)
		}
		cluster, seen := &pb.Cluster{}, map[string]bool{}
		for range 3 {
			free := freeName(name, cluster)
			if seen[free] || spec.CheckName(free) != nil {
				t.Fatalf("%s gives the pool %s", name, free)
			}
			seen[free], cluster.NodePools = true, append(cluster.NodePools, &pb.NodePool{Name: free})
		}
	}
}

func TestOnlyAPoolThatMustBeReplacedGetsANewName(t *testing.T) {
	f := newFixture(t)
	f.addCluster("1.36", ownPool("web", "web"), &pb.NodePool{Name: "adopted", InitialNodeCount: 1})
	const zones = "\ngoogle: {zones: [us-central1-a]}"
	for change, replaced := range map[string]bool{"size: e2-standard-8": false, "disk_gb: 200": false, "spot: true": true, "size: t2a-standard-2": true} {
		rig.Equal(t, change+" replaces", f.pool("node_pools: [{name: web, count: 3, "+change+"}]"+zones, "web").Name != "web", replaced)
	}
	rig.Equal(t, "an adopted pool's labels", f.pool("", "adopted").ResourceLabels, map[string]string{})
	_, err := f.complete("node_pools: [{name: adopted, count: 3, spot: true}]")
	rig.Fails(t, err, fault.Refused, "Add a pool with another name")

	f.api.Edit("prod", func(c *pb.Cluster) { c.NodePools[0].Status = pb.NodePool_ERROR })
	rig.Equal(t, "a failed pool is replaced", strings.HasPrefix(f.pool("", "web").Name, "web-"), true)
	f.api.Edit("prod", func(c *pb.Cluster) { c.CurrentMasterVersion = "1.37.0-gke.1" })
	rig.Equal(t, "a pool whose upgrade failed", f.pool("", "web").Name, "web")
}

func (f *fixture) chores(text string) []cloud.Chore {
	f.t.Helper()
	chores, err := f.Chores(f.t.Context(), f.cluster(text), f.Live())
	rig.Check(f.t, err)
	return chores
}

func TestTaintsChangeInPlace(t *testing.T) {
	f := newFixture(t)
	pool := ownPool("web", "web")
	pool.Config.Taints = []*pb.NodeTaint{{Key: "nvidia.com/gpu", Value: "present", Effect: pb.NodeTaint_NO_SCHEDULE}}
	f.addCluster("1.36", pool)
	rig.Equal(t, "chores for a taint that GKE added", len(f.chores("node_pools: [{name: web, count: 3}]")), 0)
	for _, taints := range []string{"[{key: b, effect: NoExecute}, {key: a, value: x, effect: PreferNoSchedule}]", "[]"} {
		text := "node_pools: [{name: web, count: 3, taints: " + taints + "}]"
		rig.Check(t, f.chores(text)[0].Do(t.Context()))
		rig.Equal(t, "chores once it is done", len(f.chores(text)), 0)
	}
}

func TestStrayPoolsGoOnlyOnceTheStatesOwnRuns(t *testing.T) {
	f := newFixture(t)
	f.addCluster("1.36", ownPool("default-pool", initialPool), ownPool("web", "web"), ownPool("web-1111", "web"))
	live := f.Live()
	live.SavedID = func(string) string { return live.ID + "/nodePools/web-1111" }
	chores, err := f.Chores(t.Context(), f.cluster(""), live)
	rig.Check(t, err)
	f.api.Edit("prod", func(c *pb.Cluster) { c.NodePools[2].Status = pb.NodePool_ERROR })
	rig.Fails(t, chores[0].Do(t.Context()), fault.Failed, "pool web is kept")
	f.api.Edit("prod", func(c *pb.Cluster) { c.NodePools[2].Status = pb.NodePool_RUNNING })
	for _, chore := range chores {
		rig.Check(t, chore.Do(t.Context()))
	}
	pools := f.api.Clusters()[0].Pools
	rig.Equal(t, "pools", []any{len(pools), pools[0].Name}, []any{1, "web-1111"})
}
