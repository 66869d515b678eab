package google

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	pb "cloud.google.com/go/container/apiv1/containerpb"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/spec"
	"github.com/kfctl/kfctl/internal/versions"
	"github.com/kfctl/kfctl/test/rig"
	"github.com/kfctl/kfctl/test/standin/gke"
)

// fixture is a session with the stand-in. Its cluster is named prod.
type fixture struct {
	cloud.Session
	t       *testing.T
	api     *gke.Cloud
	sandbox *rig.Sandbox
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{t: t, api: gke.New(), sandbox: rig.NewSandbox(t)}
	t.Cleanup(f.api.Close)
	f.sandbox.Set(f.api.Env())
	f.sandbox.Enter(t)
	var err error
	f.Session, err = Adapter{}.Login(t.Context())
	rig.Check(t, err)
	return f
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	rig.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	rig.Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// live is nil if there is no cluster.
func (f *fixture) live() *cloud.Live {
	f.t.Helper()
	found, err := f.Find(f.t.Context(), cloud.Scope{}, "prod")
	rig.Check(f.t, err)
	if len(found) == 0 {
		return nil
	}
	return &found[0]
}

// complete loads and completes a cluster.yaml, whose first two lines it adds.
func (f *fixture) complete(text string) (*spec.Cluster, error) {
	f.t.Helper()
	calendar, err := versions.LoadCalendar()
	rig.Check(f.t, err)
	store := spec.Store{Root: f.sandbox.Work, Calendar: calendar, NewSettings: func(string) any { return &Settings{} }}
	if !strings.HasPrefix(text, "region:") {
		text = "region: us-central1\n" + text
	}
	writeFile(f.t, store.Path("prod"), "cloud: google\n"+text)
	c, err := store.Load("prod")
	rig.Check(f.t, err)
	if err := f.Complete(f.t.Context(), c, f.live()); err != nil {
		return c, err
	}
	return c, f.Verify(f.t.Context(), c, f.live())
}

func (f *fixture) cluster(text string) *spec.Cluster {
	f.t.Helper()
	c, err := f.complete(text)
	rig.Check(f.t, err)
	return c
}

func (f *fixture) values(text string) map[string]any {
	f.t.Helper()
	values, err := f.Values(f.t.Context(), f.cluster(text), f.live(), cloud.Versions{})
	rig.Check(f.t, err)
	return values
}

func (f *fixture) pool(text, name string) poolValues {
	f.t.Helper()
	return f.values(text)["node_pools"].(map[string]poolValues)[name]
}

// addCluster makes prod on the default network with these pools.
func (f *fixture) addCluster(minor string, pools ...*pb.NodePool) {
	f.api.Add(gke.Region, &pb.Cluster{
		Name: "prod", InitialClusterVersion: gke.Build(minor), ReleaseChannel: &pb.ReleaseChannel{Channel: pb.ReleaseChannel_REGULAR}, NodePools: pools,
	})
}

// ownPool is a pool as the template makes it.
func ownPool(name, key string) *pb.NodePool {
	return &pb.NodePool{Name: name, InitialNodeCount: 1, Config: &pb.NodeConfig{ResourceLabels: map[string]string{poolLabel: key}}}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\ngot  %+v\nwant %+v", what, got, want)
	}
}

func fails(t *testing.T, err error, code fault.Code, texts ...string) {
	t.Helper()
	if fault.CodeOf(err) != code {
		t.Fatalf("got exit code %d, want %d: %v", fault.CodeOf(err), code, err)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("want %q in: %v", text, err)
		}
	}
}
