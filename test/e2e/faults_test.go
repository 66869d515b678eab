//go:build linux

package e2e

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/kfctl/kfctl/test/rig"
	"github.com/kfctl/kfctl/test/standin"
	"github.com/kfctl/kfctl/test/standin/gke"
	"github.com/kfctl/kfctl/test/standin/standins"
)

// TestFaults takes clusters through create, upgrade and destroy, hits each command once, and runs it again.
// KFCTL_TEST_FAULTS is the number of commands to hit, and KFCTL_TEST_SEED picks how and where.
func TestFaults(t *testing.T) {
	t.Parallel()
	runs, err := strconv.Atoi(cmp.Or(os.Getenv("KFCTL_TEST_FAULTS"), "6"))
	rig.Check(t, err)
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("KFCTL_TEST_SEED"), "1"), 10, 64)
	rig.Check(t, err)
	tally := &faultTally{counts: map[string]int{}}
	t.Cleanup(func() { t.Log(tally) })
	for life := range (runs + 2) / 3 {
		// The providers that are slower to start get fewer turns.
		cloud := []string{"digitalocean", "google", "aws", "digitalocean", "google", "digitalocean"}[life%6]
		t.Run(fmt.Sprintf("%d-%s", life, cloud), func(t *testing.T) {
			t.Parallel()
			s := &siege{world: newWorld(t), cloud: cloud, api: standins.New(cloud), random: rand.New(rand.NewPCG(seed, uint64(life))), tally: tally}
			t.Cleanup(s.api.Close)
			t.Cleanup(s.killStrays)
			s.live(life)
		})
	}
}

type faultTally struct {
	sync.Mutex
	counts map[string]int
}

func (f *faultTally) add(keys ...string) {
	f.Lock()
	defer f.Unlock()
	for _, key := range keys {
		f.counts[key]++
	}
}

func (f *faultTally) String() string { return fmt.Sprint(f.counts) }

// siege is one cluster's life under faults.
type siege struct {
	*world
	cloud  string
	api    standin.Cloud
	random *rand.Rand
	tally  *faultTally
}

func (s *siege) live(life int) {
	t := s.t
	s.useTerraform(s.cloud)
	state := "local"
	if (life/6+life)%2 == 0 { // a remote state's lock outlives a kill
		state = "gs://" + gke.Bucket
		s.useBucket()
	}
	s.login(s.api) // on Google, the faults hit the bucket too
	if slow, ok := s.api.(interface{ SetWorkTime(time.Duration) }); ok {
		slow.SetWorkTime(time.Second)
	}
	s.write("versions.yaml", "clouds: {"+s.cloud+": 1.36}\n")

	created := s.survive(life*3, "create", "prod", "--cloud", s.cloud, "--state", state)
	s.checkRunning(created, "1.36")
	s.edit("versions.yaml", "1.36", "1.37")
	s.survive(life*3+1, "upgrade", "prod")
	s.checkRunning(created, "1.37")
	s.survive(life*3+2, "destroy", "prod")
	if left := s.api.Inventory(); len(left) > 0 {
		t.Fatalf("left untracked: %v", left)
	}
	if leaks := s.leaks(); len(leaks) > 0 {
		t.Fatalf("not private: %v", leaks)
	}
}

func (s *siege) checkRunning(uid, minor string) {
	live := soleCluster(s.t, s.api)
	behind := func(pool standin.Pool) bool { return pool.Version != "" && !strings.HasPrefix(pool.Version, minor) }
	if live.UID != uid || !strings.HasPrefix(live.Version, minor) || len(live.Pools) != 1 || slices.ContainsFunc(live.Pools, behind) {
		s.t.Fatalf("want %s at %s with one pool, have %+v", uid, minor, live)
	}
	s.run("plan", "prod", "--exit-code").exits(0)
}

// survive hits a command, does what the next run says is needed, and returns the first cluster that it saw.
func (s *siege) survive(run int, args ...string) (uid string) {
	args = append(args, "--yes")
	kinds := []string{"SIGKILL", "SIGINT", "drop", "500", "401", "429", "hang"}
	kind := kinds[run%len(kinds)]
	hit, point := s.hit(kind, args)
	note := func() {
		if clusters := s.api.Clusters(); uid == "" && len(clusters) > 0 {
			uid = clusters[0].UID
		}
	}
	note()
	s.t.Logf("%s: %s %s: exit %d", args[0], kind, point, hit.code)
	s.t.Cleanup(func() {
		if s.t.Failed() {
			s.t.Log(hit)
		}
	})
	again := s.run(args...)
	for range 2 {
		for _, remedy := range []string{"unlock", "restore"} {
			if again.code == 4 && again.holds("kfctl state "+remedy+" prod") {
				s.tally.add("needed " + remedy)
				if again = s.run("state", remedy, "prod", "--yes"); again.code == 0 {
					again = s.run(args...)
				}
			}
		}
	}
	again.exits(0)
	note()
	s.tally.add("runs", s.cloud, args[0], kind, fmt.Sprintf("hit run exited %d", hit.code))
	return uid
}

var readsOnly = regexp.MustCompile(`Action=(Describe|Get|List)|/insights|/clusterlint|/upload/|:getIamPolicy`)

// hit runs a command with one fault: at one of its writes to the cloud, or at one of the requests just after.
func (s *siege) hit(kind string, args []string) (result, string) {
	// At least this many writes are made, so the fault always comes.
	writes := map[string]int{"aws create": 30, "aws upgrade": 3, "aws destroy": 25, "google create": 7, "google upgrade": 2, "google destroy": 7}
	write, after := s.random.IntN(max(1, writes[s.cloud+" "+args[0]]))+1, s.random.IntN(2)
	if s.random.IntN(8) == 0 { // or before anything has been written
		write, after = 0, s.random.IntN(6)+1
	}
	tookEffect, burst := s.random.IntN(2) == 0, 1+s.random.IntN(6)
	cmd := s.kfctl(args...)
	var mu sync.Mutex
	var point string
	var written int
	mu.Lock() // until the process is there to signal
	s.api.Server().Inject(func(r *http.Request) standin.Fault {
		mu.Lock()
		defer mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		if written >= write {
			after--
		}
		if r.Method != http.MethodGet && !readsOnly.MatchString(r.URL.Path+" "+string(body)) {
			written++
		}
		if written < write || after > 0 {
			return standin.Fault{}
		}
		first := point == ""
		if first {
			point = "at " + r.Method + " " + r.URL.Path + " " + regexp.MustCompile(`Action=\w+`).FindString(string(body))
		}
		burst--
		return faultOf(kind, cmd, first, burst >= 0, tookEffect)
	})
	finish := s.start(cmd)
	mu.Unlock()
	ran := finish()
	s.api.Server().Inject(nil)
	mu.Lock()
	defer mu.Unlock()
	if point == "" {
		s.t.Fatalf("the fault never came\n%s", ran)
	}
	return ran, fmt.Sprintf("%s (write %d of %d)", point, write, written)
}

func faultOf(kind string, cmd *exec.Cmd, first, inBurst, tookEffect bool) standin.Fault {
	switch {
	case kind == "401": // a login that has expired stays so
		return standin.Fault{Status: http.StatusUnauthorized}
	case kind == "429" && inBurst:
		return standin.Fault{Status: http.StatusTooManyRequests}
	case kind == "500" && inBurst:
		return standin.Fault{Status: http.StatusInternalServerError, AfterWork: first && tookEffect}
	case kind == "drop" && inBurst:
		return standin.Fault{Drop: true, AfterWork: first && tookEffect}
	case kind == "hang" && first: // past kfctl's own deadline
		return standin.Fault{Hang: 25 * time.Second, Drop: true, AfterWork: tookEffect}
	case kind == "SIGINT" && first:
		_ = cmd.Process.Signal(syscall.SIGINT)
	case kind == "SIGKILL" && first:
		_ = cmd.Process.Kill()
		return standin.Fault{Drop: true, AfterWork: tookEffect}
	}
	return standin.Fault{}
}
