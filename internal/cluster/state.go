package cluster

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/textfile"
	"github.com/kfctl/kfctl/internal/tfexec"
)

const (
	stateFile = "terraform.tfstate"
	// unsavedState is where Terraform leaves a state that the backend would not take.
	unsavedState = "errored.tfstate"
)

func readStateFile(path string) (*tfexec.State, error) {
	raw, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return tfexec.ParseState(raw)
}

func (r *run) localState() (*tfexec.State, error) {
	state, err := readStateFile(r.terraformPath(stateFile))
	if err != nil {
		return nil, fault.Invalid("%w", err).At(r.terraformPath(stateFile), 0).
			Fix("Move the file away, then put back the last good copy: kfctl state restore %s", r.Spec.Name)
	}
	return state, nil
}

func (r *run) readState(ctx context.Context) error {
	read := r.localState
	if r.backend.Type != tfexec.Local {
		if err := r.init(ctx); err != nil {
			return err
		}
		read = func() (*tfexec.State, error) { return r.tf.Pull(ctx) }
	}
	state, err := read()
	if err == nil {
		r.state = state
	}
	return err
}

// writeState runs a command that writes the state. However that ends, the state stays private and has a second copy.
func (r *run) writeState(ctx context.Context, command func() error) error {
	local := r.backend.Type == tfexec.Local
	if local {
		// Terraform makes these readable by all, but keeps the mode of a file that is there.
		for _, name := range []string{stateFile, stateFile + ".backup"} {
			if err := touchPrivate(r.terraformPath(name)); err != nil {
				return err
			}
		}
	}
	err := command()
	if kept, bad := os.ReadFile(r.workPath(unsavedState)); bad == nil {
		if bad := textfile.Write(r.terraformPath(unsavedState), kept, textfile.Private); bad != nil {
			return errors.Join(err, bad)
		}
		return errors.Join(r.unsaved(fault.Failed, "the state could not be written to the backend"), os.Remove(r.workPath(unsavedState)))
	}
	if err != nil && !local {
		return err
	}
	if bad := r.readState(ctx); bad != nil {
		return errors.Join(err, bad)
	}
	if local {
		if bad := r.backUp(); bad != nil {
			r.warn("The state has no copy outside this folder: %v", bad)
		}
	}
	return err
}

// putState replaces the state. An empty local one is no other run's, so it needs no Terraform to lock it.
func (r *run) putState(ctx context.Context, raw []byte) error {
	if r.backend.Type == tfexec.Local && r.state.Empty() {
		return r.writeState(ctx, func() error { return textfile.Write(r.terraformPath(stateFile), raw, textfile.Private) })
	}
	if err := r.init(ctx); err != nil {
		return err
	}
	return r.writeState(ctx, func() error { return r.tf.Push(ctx, raw) })
}

func touchPrivate(path string) error {
	if err := os.Chmod(path, textfile.Private); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return textfile.Write(path, nil, textfile.Private)
}

func (r *run) unsaved(code fault.Code, cause string) error {
	return fault.New(code, "%s. The only up-to-date copy is %s", cause, r.terraformPath(unsavedState)).
		Fix("Once the backend works, push it: kfctl state restore %s", r.Spec.Name)
}

// setAsideStaleState deals with local state when cluster.yaml names a remote one. It is never pushed.
func (r *run) setAsideStaleState() error {
	if r.backend.Type == tfexec.Local {
		return nil
	}
	local, err := r.localState()
	if err != nil || local.Empty() {
		return err
	}
	ours, theirs := claimOf(local).id, claimOf(r.state).id
	stillOwns := ours != "" && r.first(func(live cloud.Live) bool { return live.Claim == ours }) != nil
	moved := ours == theirs || !stillOwns && (theirs != "" || local.Lineage == r.state.Lineage)
	if !moved {
		return r.Spec.Refusef("state", "the state of %s is in %s, and has not been moved to where this line says", r.Spec.Name, r.terraformPath(stateFile)).
			Fix("State moves only by: kfctl state move %s --to '%s'", r.Spec.Name, r.Spec.State)
	}
	aside, err := r.setAside(local)
	if err != nil {
		return err
	}
	r.note("The state has been moved to %s, so the local copy is stale. It is set aside as %s.", r.Spec.State, aside)
	return r.dropLocalState(local)
}

// setAside keeps a copy that nothing will read.
func (r *run) setAside(state *tfexec.State) (string, error) {
	aside := r.terraformPath(stateFile + ".stale-" + time.Now().UTC().Format("20060102-150405"))
	return aside, textfile.Write(aside, state.Raw, textfile.Private)
}

func (r *run) dropLocalState(state *tfexec.State) error {
	return errors.Join(os.Remove(r.terraformPath(stateFile)), r.dropBackup(claimOf(state).id))
}

// checkIdle refuses if another run holds the state, or has changed it since it was read.
func (r *run) checkIdle(ctx context.Context, read *tfexec.State) error {
	if err := r.use(ctx, r.backend); err != nil {
		return err
	}
	if !bytes.Equal(r.state.Raw, read.Raw) {
		return fault.Refuse("another run has just changed the state of %s", r.Spec.Name).Fix("Run the command again.")
	}
	return r.tf.TryLock(ctx)
}
