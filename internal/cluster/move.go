package cluster

import (
	"bytes"
	"context"
	"fmt"
	"reflect"

	"github.com/kfctl/kfctl/internal/event"
	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/textfile"
	"github.com/kfctl/kfctl/internal/tfexec"
)

// MoveState copies the state to an empty place, points cluster.yaml at it, and only then empties the old one.
func (j Job) MoveState(ctx context.Context, to string) (Outcome, error) {
	return j.do(ctx, func(r *run) (Outcome, error) {
		target, bad := tfexec.ParseBackend(to, r.Spec.Name)
		if bad != nil {
			return Outcome{}, bad
		}
		edit, err := r.Spec.Set("state", to)
		if err != nil {
			return Outcome{}, err
		}
		if reflect.DeepEqual(r.backend, target) {
			if local, err := r.localState(); err != nil || local.Empty() || target.Type == tfexec.Local {
				return Outcome{Message: "The state of " + r.Spec.Name + " is already there."}, err
			}
			r.backend = tfexec.Backend{Type: tfexec.Local} // cluster.yaml was edited by hand, ahead of the move
		}
		if err := r.observe(ctx); err != nil {
			return Outcome{}, err
		}
		if err := r.open(ctx); err != nil {
			return Outcome{}, err
		}
		if _, _, err := r.compare(); err != nil {
			return Outcome{}, err
		}
		if err := r.confirm(ctx, event.Question{Text: fmt.Sprintf("Move the state of %s to %s?", r.Spec.Name, to)}); err != nil {
			return Outcome{}, err
		}
		return Outcome{
			Message: fmt.Sprintf("The state of %s is now in %s. Commit %s, so that your team uses it too.", r.Spec.Name, to, r.Spec.Dir()),
			Next:    "kfctl plan " + r.Spec.Name, Changes: true,
		}, r.move(ctx, target, edit)
	})
}

func (r *run) move(ctx context.Context, target tfexec.Backend, edit textfile.Edit) error {
	source, state := r.backend, r.state
	if err := r.checkIdle(ctx, state); err != nil {
		return err
	}
	if err := r.use(ctx, target); err != nil {
		return err
	}
	// The copy that an interrupted move left may be finished. Any other state is somebody's.
	wasEmpty := r.state.Empty()
	if !wasEmpty && (r.state.Lineage != state.Lineage || !reflect.DeepEqual(r.state.Instances, state.Instances)) {
		return fault.Refuse("that place already holds a state for %s, and state moves only into an empty one", r.Spec.Name).
			Fix("If a teammate has moved it there, pull their cluster.yaml. Otherwise choose another place.")
	}
	if !state.Empty() {
		if err := r.Console.Stage("Copy the state", func() error { return r.copyState(ctx, state) }); err != nil {
			return err
		}
	}
	copied := r.state
	// Stopping from here on would leave two places that can act on the cluster.
	ctx = context.WithoutCancel(ctx)
	if err := r.use(ctx, source); err != nil {
		return err
	}
	// The copy has a new serial. If the old place has that too, the two URLs are one place.
	onePlace := !wasEmpty && bytes.Equal(r.state.Raw, copied.Raw)
	if !onePlace {
		if err := r.checkIdle(ctx, state); err != nil {
			if wasEmpty && r.use(ctx, target) == nil {
				_ = r.empty(ctx, copied) // so that the next try finds the place empty
			}
			return err
		}
	}
	r.backend = target
	if err := textfile.Apply([]textfile.Edit{edit}); err != nil {
		return err
	}
	if err := r.publish(); err != nil || onePlace {
		return err
	}
	r.backend = source
	return r.empty(ctx, state)
}

// use turns to another backend, and reads its state.
func (r *run) use(ctx context.Context, backend tfexec.Backend) error {
	r.backend = backend
	if err := r.init(ctx); err != nil {
		return err
	}
	return r.readState(ctx)
}

func (r *run) copyState(ctx context.Context, state *tfexec.State) error {
	newest := state
	if !r.state.Empty() && r.state.Serial > state.Serial {
		newest = r.state
	}
	raw, err := newest.Successor()
	if err != nil {
		return err
	}
	if err := r.putState(ctx, raw); err != nil {
		return err
	}
	if len(r.state.Instances) != len(state.Instances) || claimOf(r.state) != claimOf(state) {
		return fault.Invalid("the state read back from the new place differs, so it stays where it was").Fix("Check the backend, and run the command again.")
	}
	return nil
}

// empty leaves nothing in the present backend that could act on the cluster.
func (r *run) empty(ctx context.Context, state *tfexec.State) error {
	if state.Empty() {
		return nil
	}
	aside, err := r.setAside(state)
	if err != nil {
		return err
	}
	r.note("The old state is set aside as %s.", aside)
	if r.backend.Type == tfexec.Local {
		return r.dropLocalState(state)
	}
	emptied, err := state.Emptied()
	if err != nil {
		return err
	}
	return r.tf.Push(ctx, emptied)
}
