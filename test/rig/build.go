package rig

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

// Build builds kfctl into bin/, unless it is up to date there, and returns its path.
func Build(ctx context.Context) (string, error) {
	binary := filepath.Join(Root(), "bin", "kfctl")
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, "./cmd/kfctl")
	build.Dir = Root()
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building kfctl: %w\n%s", err, output)
	}
	return binary, nil
}
