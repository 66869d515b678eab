package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/kfctl/kfctl/test/rig"
)

func regionOf(cloud string) string {
	return map[string]string{"digitalocean": "nyc3", "aws": "us-east-1", "google": "us-central1"}[cloud]
}

// render has kfctl write a new cluster's Terraform into a folder, to be run by hand.
func (s *scene) render(name, cloud, into string) error {
	if err := s.write("clusters/"+name+"/cluster.yaml", "cloud: "+cloud+"\nregion: "+regionOf(cloud)+"\n"); err != nil {
		return err
	}
	if err := s.do(s.kfctl("", "render", name).steps[0]); err != nil {
		return err
	}
	into = filepath.Join(s.Work, into)
	return errors.Join(os.RemoveAll(into), os.Rename(filepath.Join(s.Work, "clusters", name, "terraform"), into))
}

func byHand(commands ...string) (steps []step) {
	for _, command := range commands {
		steps = append(steps, step{argv: strings.Fields("terraform -chdir=by-hand " + command)})
	}
	return steps
}

// creating makes another cluster at each run, and leaves its name in last.
func (s *scene) creating(cloud, says string, last *string, flags ...string) contender {
	ours := s.kfctl(says, append([]string{"create", "", "--cloud", cloud, "--region", regionOf(cloud)}, flags...)...)
	ours.prepare = func() error {
		*last = s.newName()
		ours.steps[0].argv[2] = *last
		return nil
	}
	return ours
}

func (s *scene) newName() string {
	s.names++
	return fmt.Sprint("bench-", s.names)
}

func create(name string) func(*scene) error {
	return func(s *scene) error {
		s.runs = min(s.runs, 3)
		if err := errors.Join(s.UseTerraform("terraform", name), s.write("versions.yaml", pins)); err != nil {
			return err
		}
		server, err := rig.OpenAPIServer("")
		if err != nil {
			return err
		}
		s.cleanup(server.Close)
		if err := server.Serve(s.cleanup, s.cloud(name)); err != nil {
			return err
		}
		var created string
		err = s.keepUp("create, on "+name, s.creating(name, "kfctl kubeconfig", &created, "--yes"), contender{
			name: "terraform init, plan and apply", steps: byHand("init", "plan -out=plan", "apply plan"),
			prepare: func() error { return s.render(s.newName(), name, "by-hand") },
		})
		if err != nil {
			return err
		}
		return s.keepUp("plan with no changes, on "+name, s.kfctl("", "plan", created, "--exit-code"),
			contender{name: "terraform plan", steps: byHand("plan -detailed-exitcode")})
	}
}

// keepUp races kfctl against the Terraform that it runs.
func (s *scene) keepUp(work string, ours, terraform contender) error {
	timings, err := s.race(work, ours, terraform)
	if err != nil {
		return err
	}
	base := timings[1].seconds()
	more := timings[0].seconds() - base
	verdict(more <= max(base/10, 0.5), "%+.2f s, or %+.0f%%; the goal is at most 10%% or 0.5 s more", more, 100*more/base)
	return nil
}
