// Package rig gives tests, benchmarks and the demo their real programs and an environment that cannot leave loopback.
package rig

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Root is the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Dir(filepath.Dir(filepath.Dir(file)))
}

// Tool finds a program under .tools/, where scripts/tools.sh puts it, or else on PATH.
func Tool(name string) (string, error) {
	prefixes := map[string]string{
		"terraform": "terraform", "tofu": "opentofu", "moto_server": "moto", "actionlint": "lint",
		"kube-apiserver": "kubernetes", "etcd": "kubernetes", "kubectl": "kubernetes", "helm": "kubernetes",
		"postgres": "postgresql", "initdb": "postgresql",
	}
	if path, err := exec.LookPath(filepath.Join(Root(), ".tools", prefixes[name], "bin", name)); err == nil {
		return path, nil
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", &MissingError{What: name}
	}
	return path, nil
}

// MissingError says that a program is not installed.
type MissingError struct{ What string }

func (e *MissingError) Error() string { return fmt.Sprintf("%s is not installed", e.What) }

// Need is Tool for a test.
func Need(tb testing.TB, name string) string {
	tb.Helper()
	path, err := Tool(name)
	Check(tb, err)
	return path
}
