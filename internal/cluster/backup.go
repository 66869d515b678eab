package cluster

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/event"
	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/textfile"
	"github.com/kfctl/kfctl/internal/tfexec"
)

// Local state is git-ignored, so git clean deletes it. Each has a backup outside the work tree, named by its claim,
// with a note of where the original is.
const originSuffix = ".origin"

func (r *run) backupFolder() (string, error) {
	config, err := os.UserConfigDir()
	return filepath.Join(config, "kfctl", "state-backups", r.Spec.Cloud, r.Spec.Name), err
}

func (r *run) backupPath(claim string) (string, error) {
	folder, err := r.backupFolder()
	return filepath.Join(folder, url.QueryEscape(claim)+".tfstate"), err
}

func (r *run) backUp() error {
	id := claimOf(r.state).id
	if id == "" {
		return nil
	}
	path, err := r.backupPath(id)
	if err != nil {
		return err
	}
	origin, err := filepath.Abs(r.terraformPath(stateFile))
	if err != nil {
		return err
	}
	return errors.Join(textfile.Write(path, r.state.Raw, textfile.Private), textfile.Write(path+originSuffix, []byte(origin), textfile.Private))
}

func (r *run) dropBackup(claim string) error {
	path, err := r.backupPath(claim)
	if err != nil {
		return nil //nolint:nilerr // with no folder for backups, there is none to drop
	}
	return errors.Join(os.RemoveAll(path), os.RemoveAll(path+originSuffix))
}

// original is the state file that last acted under a claim, if it is still there.
func (r *run) original(claim string) (string, bool) {
	path, _ := r.backupPath(claim)
	origin, err := os.ReadFile(path + originSuffix)
	if err != nil {
		return "", false
	}
	state, err := readStateFile(string(origin))
	return string(origin), err == nil && claimOf(state).id == claim
}

// checkNotACopy refuses a second copy of a local state, which agrees with the live cluster just as the first does.
func (r *run) checkNotACopy() error {
	origin, there := r.original(claimOf(r.state).id)
	if !there || r.backend.Type != tfexec.Local {
		return nil
	}
	first, err := os.Stat(origin)
	if this, bad := os.Stat(r.terraformPath(stateFile)); err != nil || bad != nil || os.SameFile(first, this) {
		return errors.Join(err, bad)
	}
	return fault.Refuse("the state of %s here is a copy of %s", r.Spec.Name, origin).
		Fix("Work from that folder. If this one is to take its place, delete that state file.")
}

// orphanedBackup is a claim's backup, if its original is gone.
func (r *run) orphanedBackup(claim string) (string, bool) {
	path, _ := r.backupPath(claim)
	_, err := os.Stat(path)
	_, there := r.original(claim)
	return path, err == nil && !there && r.backend.Type == tfexec.Local && r.state.Empty()
}

// lostState is the backup of a state that was in this very folder.
func (r *run) lostState() (string, bool) {
	folder, _ := r.backupFolder()
	here, _ := filepath.Abs(r.terraformPath(stateFile))
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		name, isNote := strings.CutSuffix(entry.Name(), originSuffix)
		if !isNote {
			continue
		}
		origin, _ := os.ReadFile(filepath.Join(folder, entry.Name()))
		if state, err := readStateFile(filepath.Join(folder, name)); err == nil && string(origin) == here {
			return r.orphanedBackup(claimOf(state).id)
		}
	}
	return "", false
}

// Restore pushes the state that a run could not write to the backend, or else puts back a lost local state.
func (j Job) Restore(ctx context.Context) (Outcome, error) {
	return j.do(ctx, func(r *run) (Outcome, error) {
		restore := r.restoreBackup
		if _, err := os.Stat(r.terraformPath(unsavedState)); err == nil {
			restore = r.pushUnsaved
		}
		return Outcome{Message: "The state of " + r.Spec.Name + " is restored.", Next: "kfctl plan " + r.Spec.Name, Changes: true}, restore(ctx)
	})
}

func (r *run) pushUnsaved(ctx context.Context) error {
	path := r.terraformPath(unsavedState)
	raw, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := r.openBackend(ctx); err != nil {
		return err
	}
	err = r.Console.Stage("Push the state", func() error { return r.writeState(ctx, func() error { return r.tf.Push(ctx, raw) }) })
	if tfexec.Mentions(err, "serial", "lineage") {
		return fault.Refuse("the backend has been written since, so the copy was not pushed: %w", err).
			Fix("Move %s away and run kfctl apply %s, which takes back all that carries the claim.", path, r.Spec.Name)
	} else if err != nil {
		return err
	}
	return os.Remove(path)
}

func (r *run) restoreBackup(ctx context.Context) error {
	if err := r.observe(ctx); err != nil {
		return err
	}
	if err := r.openState(ctx); err != nil {
		return err
	}
	if !r.state.Empty() {
		return fault.Refuse("%s has its state, so there is nothing to restore", r.Spec.Name)
	}
	path, found := r.lostState()
	if live := r.first(func(live cloud.Live) bool { _, has := r.orphanedBackup(live.Claim); return has }); live != nil {
		path, found = r.orphanedBackup(live.Claim)
	}
	if !found {
		return fault.Refuse("this machine has no backup of a lost state for %s", r.Spec.Name).Fix("Adopt the cluster instead: %s", r.importCommand())
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := r.confirm(ctx, event.Question{Text: "Put back the state of " + r.Spec.Name + " from " + path + "?"}); err != nil {
		return err
	}
	return r.putState(ctx, raw)
}
