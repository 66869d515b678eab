package cluster

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/event"
	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/spec"
	"github.com/kfctl/kfctl/internal/tfexec"
)

func guarded(allowed ...string) *run {
	return &run{
		Job:  Job{Spec: &spec.Cluster{Path: "cluster.yaml"}, Options: Options{AllowDestroy: allowed}},
		info: cloud.Info{ClusterType: "cluster", PoolType: "pool", NetworkTypes: []string{"vpc"}, Settings: map[string]string{"cluster.net": "network", "cluster.net.cidr": "network.cidr"}},
	}
}

func change(resourceType, address string, action event.Action, fields ...event.Field) tfexec.Change {
	return tfexec.Change{Type: resourceType, Change: event.Change{Address: address, Action: action, Fields: fields}}
}

func TestTheGuardRefusesExactlyWhatItShould(t *testing.T) {
	const never, unread, always = 0, 1, 2
	cases := []struct {
		change  tfexec.Change
		refused int
	}{
		{change("cluster", "cluster.this", event.Update), never},
		{change("cluster", "cluster.this", event.Replace), always},
		{change("cluster", "module.m.cluster.x", event.Delete), always},
		{change("cluster", "cluster.other", event.Forget), always},
		{change("vpc", "vpc.this[0]", event.Replace), always},
		{change("terraform_data", claimAddress, event.Replace), always},
		{change("pool", `pool.this["a"]`, event.Replace), never},
		{change("pool", `pool.this["b"]`, event.Delete), unread},
		{change("role", "role.a", event.Replace), unread},
		{change("role", "role.b", event.Create), never},
	}
	random := rand.New(rand.NewPCG(7, 8))
	for range 2000 {
		var plan []tfexec.Change
		var allowed []string
		yes, want := random.IntN(2) == 0, fault.OK
		for _, i := range random.Perm(len(cases) - 1)[:random.IntN(4)] {
			c := cases[i+1]
			plan = append(plan, c.change, cases[0].change)
			if random.IntN(2) == 0 {
				allowed = append(allowed, strings.ReplaceAll(c.change.Address, `"`, ""))
			} else if c.refused == always || c.refused == unread && yes {
				want = fault.Refused
			}
		}
		if err := guarded(allowed...).guard(plan, yes); fault.CodeOf(err) != want {
			t.Fatalf("with --yes %v and %v allowed, %+v gives %v", yes, allowed, plan, err)
		}
	}
}

func TestTheGuardNamesTheAttributeAndItsSetting(t *testing.T) {
	err := guarded().guard([]tfexec.Change{change("cluster", `cluster.x["it's"]`, event.Replace,
		event.Field{Path: "net.0.cidr", Before: "a", After: "b", ForcesReplacement: true}, event.Field{Path: "harmless"})}, false)
	for _, want := range []string{"net.0.cidr changes from a to b, set by network.cidr in cluster.yaml", `--allow-destroy 'cluster.x["it'\''s"]'`} {
		if !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "harmless") {
			t.Errorf("want %q in:\n%v", want, err)
		}
	}
}

func TestAnyEditToAGeneratedFileIsNoticed(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for name, content := range (files{"main.tf": []byte("locals {\n  a = 1\n}\n"), variablesFile: encodeJSON(map[string]int{"a": 1})}) {
		sealed := seal(name, content)
		if !untouched(name, []byte("\uFEFF"+strings.ReplaceAll(string(sealed), "\n", "\r\n"))) || untouched("copy-of-"+name, sealed) {
			t.Errorf("%s: line ends count as an edit, or a copy counts as generated", name)
		}
		for range 300 {
			edited := append([]byte(nil), sealed...)
			edited[random.IntN(len(edited))] = '~'
			if untouched(name, edited) {
				t.Fatalf("not noticed:\n%s", edited)
			}
		}
	}
}
