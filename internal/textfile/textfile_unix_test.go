//go:build unix

package textfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/test/rig"
)

func TestOnlyARegularFileIsReplaced(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	rig.Check(t, syscall.Mkfifo(pipe, 0o600))
	rig.Fails(t, Write(pipe, []byte("text"), Private), fault.Failed, "not a regular file")
	rig.Equal(t, "its type", rig.Must(os.Stat(pipe))(t).Mode().Type(), fs.ModeNamedPipe)
}
