package rig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// MirrorVariable names a provider mirror folder, in Terraform's unpacked layout, that holds a 2.x DigitalOcean provider.
const MirrorVariable = "KFCTL_TEST_PROVIDER_MIRROR"

// UseTerraform puts "terraform" or "tofu" on PATH, with a mirror that holds the providers of these clouds.
func (s *Sandbox) UseTerraform(program string, clouds ...string) error {
	path, err := Tool(program)
	if err != nil {
		return err
	}
	s.AddToPath(path)
	mirror := filepath.Join(s.Home, "mirror")
	for _, cloud := range clouds {
		if err := s.mirrorProvider(mirror, cloud); err != nil {
			return err
		}
	}
	config := filepath.Join(s.Home, "terraformrc")
	s.Vars["TF_CLI_CONFIG_FILE"] = config
	return os.WriteFile(config, fmt.Appendf(nil, "provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", mirror), 0o600)
}

func (s *Sandbox) mirrorProvider(mirror, cloud string) error {
	platform := runtime.GOOS + "_" + runtime.GOARCH
	source, from := filepath.Join("hashicorp", cloud), filepath.Join(Root(), ".tools", "providers", "plugins")
	if cloud == "digitalocean" {
		source, from = filepath.Join(cloud, cloud), os.Getenv(MirrorVariable)
	}
	found, _ := filepath.Glob(filepath.Join(from, "registry.terraform.io", source, "*", platform, "terraform-provider-*"))
	if len(found) == 0 {
		return &MissingError{What: "the " + cloud + " provider"}
	}
	binary := found[0]
	version := filepath.Base(filepath.Dir(filepath.Dir(binary)))
	for _, host := range []string{"registry.terraform.io", "registry.opentofu.org"} {
		dir := filepath.Join(mirror, host, source, version, platform)
		err := errors.Join(os.MkdirAll(dir, 0o700), os.Symlink(binary, filepath.Join(dir, filepath.Base(binary))))
		if err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
	}
	return nil
}
