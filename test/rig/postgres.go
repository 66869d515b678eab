package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Postgres is a running PostgreSQL server.
type Postgres struct{ URL, Password string }

// StartPostgres starts a server on a free loopback port, until the test ends.
func StartPostgres(tb testing.TB) Postgres {
	tb.Helper()
	bin := filepath.Dir(Need(tb, "initdb"))
	dir, err := os.MkdirTemp("", "postgres")
	Check(tb, err)
	tb.Cleanup(func() { _ = os.RemoveAll(dir) })
	if prefix := filepath.Dir(bin); os.Geteuid() == 0 && strings.HasPrefix(prefix, Root()) {
		// It will run as nobody, who may not be able to enter the checkout.
		Check(tb, os.CopyFS(filepath.Join(dir, "prefix"), os.DirFS(prefix)))
		bin = filepath.Join(dir, "prefix", "bin")
	}
	ports, err := freePorts(1)
	Check(tb, err)
	server := Postgres{URL: "postgres://kfctl@127.0.0.1:" + ports[0] + "/postgres?sslmode=disable", Password: "stand-in-database-password"}
	Check(tb, os.Chmod(dir, 0o777))
	Check(tb, os.WriteFile(filepath.Join(dir, "password"), []byte(server.Password), 0o644))

	run := func(program string, args ...string) error {
		cmd := exec.CommandContext(context.Background(), filepath.Join(bin, program), args...)
		cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "PGDATA=" + filepath.Join(dir, "data")}
		dropRoot(cmd)
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, output)
		}
		return nil
	}
	Check(tb, run("initdb", "--username=kfctl", "--pwfile=password", "--auth=scram-sha-256", "--no-sync", "--no-locale"))
	Check(tb, run("pg_ctl", "start", "--wait", "--timeout=300", "--log=log", "-o", "-F -h 127.0.0.1 -k '' -p "+ports[0]))
	tb.Cleanup(func() { _ = run("pg_ctl", "stop", "--mode=immediate") })
	return server
}
