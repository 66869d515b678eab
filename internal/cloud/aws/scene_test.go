package aws

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/spec"
	"github.com/kfctl/kfctl/internal/versions"
	"github.com/kfctl/kfctl/test/rig"
	standin "github.com/kfctl/kfctl/test/standin/eks"
)

const region = standin.DefaultRegion

// scene is a session that is logged in to a stand-in, where the cluster in question is named prod.
type scene struct {
	*session
	t     *testing.T
	api   *standin.Cloud
	store spec.Store
}

// newScene takes variables that replace the stand-in's own.
func newScene(t *testing.T, vars ...map[string]string) *scene {
	t.Helper()
	sandbox, api := rig.NewSandbox(t), standin.New()
	t.Cleanup(api.Close)
	sandbox.Set(merged(append([]map[string]string{api.Env()}, vars...)...))
	sandbox.Enter(t)
	store := spec.Store{Root: sandbox.Work, Calendar: must(versions.LoadCalendar())(t), NewSettings: func(string) any { return &Settings{} }}
	return &scene{must(Adapter{}.Login(t.Context()))(t).(*session), t, api, store}
}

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

// file loads a cluster.yaml whose text starts on line 3.
func (s *scene) file(text string) *spec.Cluster {
	s.t.Helper()
	path := s.store.Path("prod")
	rig.Check(s.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("cloud: aws\nregion: "+region+"\n"+text), 0o600)))
	return must(s.store.Load("prod"))(s.t)
}

// live is nil while there is no cluster.
func (s *scene) live() *cloud.Live {
	s.t.Helper()
	return must(s.read(s.t.Context(), region, "prod", true))(s.t)
}

func (s *scene) completed(text string) *spec.Cluster {
	s.t.Helper()
	c := s.file(text)
	rig.Check(s.t, s.check(c, s.live()))
	return c
}

func (s *scene) check(c *spec.Cluster, live *cloud.Live) error {
	if err := s.Complete(s.t.Context(), c, live); err != nil {
		return err
	}
	return s.Verify(s.t.Context(), c, live)
}

// value is one of the template's values, by its path.
func (s *scene) value(c *spec.Cluster, want cloud.Versions, path ...string) any {
	s.t.Helper()
	var at any = must(s.Values(s.t.Context(), c, s.live(), want))(s.t)
	for _, key := range path {
		at = at.(object)[key]
	}
	if pointer := reflect.ValueOf(at); pointer.Kind() == reflect.Pointer && !pointer.IsNil() {
		return pointer.Elem().Interface()
	}
	return at
}

func at(minor string) cloud.Versions { return cloud.Versions{ControlPlane: versions.MustParse(minor)} }

func claim(pairs ...string) map[string]string {
	tags := map[string]string{cloud.ClaimKey: "ours"}
	for i := 0; i < len(pairs); i += 2 {
		tags[pairs[i]] = pairs[i+1]
	}
	return tags
}

func (s *scene) createCluster(minor string, tags map[string]string) {
	s.t.Helper()
	must(s.eks(region).CreateCluster(s.t.Context(), &eks.CreateClusterInput{
		Name: new("prod"), Version: &minor, Tags: tags, RoleArn: new("arn:aws:iam::" + standin.Account + ":role/theirs"),
		ResourcesVpcConfig: &types.VpcConfigRequest{SubnetIds: []string{"subnet-a", "subnet-b"}},
		AccessConfig:       &types.CreateAccessConfigRequest{AuthenticationMode: types.AuthenticationModeApi},
	}))(s.t)
}

func (s *scene) createGroup(name, size string, ami types.AMITypes, tags map[string]string) {
	s.t.Helper()
	must(s.eks(region).CreateNodegroup(s.t.Context(), &eks.CreateNodegroupInput{
		ClusterName: new("prod"), NodegroupName: &name, InstanceTypes: []string{size}, AmiType: ami, Tags: tags,
		NodeRole: new("arn:aws:iam::" + standin.Account + ":role/theirs"), Subnets: []string{"subnet-a", "subnet-b"},
		ScalingConfig: &types.NodegroupScalingConfig{MinSize: new(int32(1)), MaxSize: new(int32(1)), DesiredSize: new(int32(1))},
	}))(s.t)
}

func (s *scene) createAddon(name string, tags map[string]string) {
	s.t.Helper()
	must(s.eks(region).CreateAddon(s.t.Context(), &eks.CreateAddonInput{ClusterName: new("prod"), AddonName: &name, Tags: tags}))(s.t)
}
