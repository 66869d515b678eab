// Package contract holds every adapter to the promises of internal/cloud, through its interfaces and its stand-in.
package contract

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/cloud/adapters"
	"github.com/kfctl/kfctl/internal/spec"
	"github.com/kfctl/kfctl/internal/versions"
	"github.com/kfctl/kfctl/test/rig"
	"github.com/kfctl/kfctl/test/standin"
	"github.com/kfctl/kfctl/test/standin/doks"
	"github.com/kfctl/kfctl/test/standin/eks"
	"github.com/kfctl/kfctl/test/standin/gke"
)

// startStandIn has one case for each cloud.
func startStandIn(t *testing.T, name string) standin.Cloud {
	switch name {
	case "digitalocean":
		return doks.New()
	case "aws":
		return eks.New()
	case "google":
		return gke.New()
	default:
		t.Fatalf("%s has no stand-in", name)
		return nil
	}
}

// subject is one adapter, logged in to its stand-in.
type subject struct {
	cloud.Session
	t       *testing.T
	adapter cloud.Adapter
	api     standin.Cloud
	store   spec.Store
	policy  *versions.Policy
}

func eachAdapter(t *testing.T, test func(*testing.T, cloud.Adapter)) {
	for _, adapter := range adapters.All() {
		t.Run(adapter.Info().Name, func(t *testing.T) { test(t, adapter) })
	}
}

func eachSession(t *testing.T, test func(*testing.T, *subject)) {
	eachAdapter(t, func(t *testing.T, adapter cloud.Adapter) {
		name, sandbox := adapter.Info().Name, rig.NewSandbox(t)
		api := startStandIn(t, name)
		t.Cleanup(api.Close)
		sandbox.Set(api.Env())
		sandbox.Enter(t)
		calendar := must(versions.LoadCalendar())(t)
		test(t, &subject{
			Session: must(adapter.Login(t.Context()))(t), t: t, adapter: adapter, api: api, policy: calendar[name],
			store: spec.Store{Root: sandbox.Work, Calendar: calendar, NewSettings: func(string) any { return adapter.NewSettings() }},
		})
	})
}

// must ends the test on an error: must(call())(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		rig.Check(t, err)
		return value
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\ngot  %+v\nwant %+v", what, got, want)
	}
}

// running adds a cluster named prod, as someone else's tool would, and finds it.
func (s *subject) running(minor string) *cloud.Live {
	s.api.AddCluster("prod", "", minor)
	return s.find()
}

func (s *subject) find() *cloud.Live {
	s.t.Helper()
	found := must(s.Find(s.t.Context(), cloud.Scope{}, "prod"))(s.t)
	if len(found) != 1 {
		s.t.Fatalf("found %d clusters named prod", len(found))
	}
	return &found[0]
}

func (s *subject) blank() *spec.Cluster { return must(s.store.New("prod", s.policy.Name))(s.t) }

func (s *subject) complete(c *spec.Cluster, live *cloud.Live) *spec.Cluster {
	s.t.Helper()
	rig.Check(s.t, s.check(c, live))
	return c
}

// check completes a cluster and verifies it, as all that plans does.
func (s *subject) check(c *spec.Cluster, live *cloud.Live) error {
	if err := s.Complete(s.t.Context(), c, live); err != nil {
		return err
	}
	return s.Verify(s.t.Context(), c, live)
}

func (s *subject) describe(live *cloud.Live) *spec.Cluster {
	s.t.Helper()
	c := s.blank()
	c.Region, c.Project = live.Region, live.Project
	rig.Check(s.t, s.Describe(s.t.Context(), c, live))
	return s.complete(c, live)
}

// reload writes cluster.yaml and reads it back, as a teammate would.
func (s *subject) reload(c *spec.Cluster) *spec.Cluster {
	s.t.Helper()
	rig.Check(s.t, os.MkdirAll(filepath.Dir(c.Path), 0o700))
	rig.Check(s.t, os.WriteFile(c.Path, must(c.Marshal())(s.t), 0o600))
	return must(s.store.Load(c.Name))(s.t)
}

// offered is the build that a pin resolves to.
func (s *subject) offered(minor string) versions.Version {
	s.t.Helper()
	offer := must(s.Offer(s.t.Context(), cloud.Scope{}))(s.t)
	build, ok := offer.Resolve(versions.MustParse(minor), s.policy.Channel(""))
	if !ok {
		s.t.Fatalf("%s is not offered", minor)
	}
	return build.Version
}

func (s *subject) render(c *spec.Cluster, live *cloud.Live, version versions.Version) string {
	s.t.Helper()
	values := must(s.Values(s.t.Context(), c, live, cloud.Versions{ControlPlane: version}))(s.t)
	return string(must(json.Marshal(values))(s.t))
}
