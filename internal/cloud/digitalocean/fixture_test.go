package digitalocean

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/spec"
	"github.com/kfctl/kfctl/internal/versions"
	"github.com/kfctl/kfctl/test/rig"
	"github.com/kfctl/kfctl/test/standin/doks"
)

// fixture is a session on a stand-in, and a folder for the cluster named prod.
type fixture struct {
	cloud.Session
	t       *testing.T
	api     *doks.Cloud
	sandbox *rig.Sandbox
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, api: doks.New(), sandbox: rig.NewSandbox(t)}
	t.Cleanup(f.api.Close)
	f.api.SetWorkTime(20 * time.Millisecond)
	f.sandbox.Set(f.api.Env())
	f.sandbox.Enter(t)
	var err error
	f.Session, err = Adapter{}.Login(t.Context())
	rig.Check(t, err)
	return f
}

func (f *fixture) store() spec.Store {
	calendar, err := versions.LoadCalendar()
	rig.Check(f.t, err)
	return spec.Store{Root: f.sandbox.Work, Calendar: calendar, NewSettings: func(string) any { return Adapter{}.NewSettings() }}
}

// load reads a cluster.yaml whose text starts on line 2, in nyc3 unless it has a region.
func (f *fixture) load(text string) *spec.Cluster {
	f.t.Helper()
	if !strings.Contains(text, "region:") {
		text += "\nregion: nyc3"
	}
	path := f.store().Path("prod")
	rig.Check(f.t, os.MkdirAll(filepath.Dir(path), 0o700))
	rig.Check(f.t, os.WriteFile(path, []byte("cloud: do\n"+text), 0o600))
	c, err := f.store().Load("prod")
	rig.Check(f.t, err)
	return c
}

func (f *fixture) live() *cloud.Live {
	f.t.Helper()
	found, err := f.Find(f.t.Context(), cloud.Scope{}, "prod")
	rig.Check(f.t, err)
	if len(found) == 0 {
		return nil
	}
	return &found[0]
}

func (f *fixture) completed(text string) *spec.Cluster {
	f.t.Helper()
	c := f.load(text)
	rig.Check(f.t, f.verify(c, f.live()))
	return c
}

func (f *fixture) verify(c *spec.Cluster, live *cloud.Live) error {
	if err := f.Complete(f.t.Context(), c, live); err != nil {
		return err
	}
	return f.Session.(*session).Verify(f.t.Context(), c, live)
}

func (f *fixture) values(c *spec.Cluster) map[string]any {
	f.t.Helper()
	values, err := f.Values(f.t.Context(), c, f.live(), cloud.Versions{ControlPlane: versions.MustParse(doks.Build("1.36"))})
	rig.Check(f.t, err)
	return values
}

// poolNames are the pools rendered as resources of their own.
func (f *fixture) poolNames(c *spec.Cluster) []string {
	return slices.Sorted(maps.Keys(f.values(c)["node_pools"].(map[string]poolValues)))
}

func (f *fixture) chores(c *spec.Cluster, forImport bool) (chores []cloud.Chore) {
	f.t.Helper()
	all, err := f.Chores(f.t.Context(), c, f.live())
	rig.Check(f.t, err)
	for _, chore := range all {
		if chore.ForImport == forImport {
			chores = append(chores, chore)
		}
	}
	return chores
}

// addInline makes prod as the provider would: its one pool, workers, is the inline one.
func (f *fixture) addInline() {
	f.api.AddCluster("prod", "", "1.36")
	f.api.Edit("prod", func(d *doks.Details) { d.Pools[0].Tags = append(d.Pools[0].Tags, inlineTag, claimPrefix+"ours") })
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

func fails(t *testing.T, err error, code fault.Code, texts ...string) {
	t.Helper()
	if fault.CodeOf(err) != code {
		t.Fatalf("want exit code %d, got %d: %v", code, fault.CodeOf(err), err)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Fatalf("want %q in: %v", text, err)
		}
	}
}
