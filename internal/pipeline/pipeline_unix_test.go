//go:build unix

package pipeline_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/kfctl/kfctl/internal/pipeline"
	"github.com/kfctl/kfctl/test/rig"
)

func TestACheckoutIsFoundFromAFolderReachedByALink(t *testing.T) {
	repository, link := t.TempDir(), filepath.Join(t.TempDir(), "shortcut")
	rig.Check(t, os.MkdirAll(filepath.Join(repository, "infra", "prod"), 0o755))
	rig.Check(t, os.Mkdir(filepath.Join(repository, ".git"), 0o755))
	rig.Check(t, os.Symlink(filepath.Join(repository, "infra", "prod"), link))
	t.Chdir(link)
	if got, err := pipeline.FindCheckout("."); err != nil || got != (pipeline.Checkout{Root: "../..", Dir: "infra/prod"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}
