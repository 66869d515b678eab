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
	// A run that is under way would go on writing to the old place.
	checkIdle := func() error {
		if err := r.use(ctx, source); err != nil {
			return err
		}
		if !bytes.Equal(r.state.Raw, state.Raw) {
			return fault.Invalid("another run changed the state while it was being moved, so it stays where it was").Fix("Run the command again.")
		}
		return r.tf.TryLock(ctx)
	}
	if err := checkIdle(); err != nil {
		return err
	}
	if err := r.use(ctx, target); err != nil {
		return err
	}
	// The copy that an interrupted move left may be finished. Any other state is somebody's.
	resumed := r.state.Lineage == state.Lineage && reflect.DeepEqual(r.state.Instances, state.Instances)
	if !r.state.Empty() && !resumed {
		return fault.Refuse("that place already holds a state for %s, and state moves only into an empty one", r.Spec.Name).
			Fix("If a teammate has moved it there, pull their cluster.yaml. Otherwise choose another place.")
	}
	if !state.Empty() && !resumed {
		if err := r.Console.Stage("Copy the state", func() error { return r.copyState(ctx, state) }); err != nil {
			return err
		}
	}
	copied := r.state
	if err := checkIdle(); err != nil {
		if !resumed && r.use(ctx, target) == nil {
			_ = r.empty(ctx, copied) // so that the next try finds the place empty
		}
		return err
	}
	r.backend = target
	if err := textfile.Apply([]textfile.Edit{edit}); err != nil {
		return err
	}
	if err := r.publish(); err != nil {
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
	if err := r.writeState(ctx, func() error { return r.tf.Push(ctx, state.Raw) }); err != nil {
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
	if r.backend.Type == tfexec.Local {
		aside, err := r.setAsideLocalState()
		if err == nil {
			r.note("The old state is set aside as %s.", aside)
		}
		return err
	}
	emptied, err := state.Emptied()
	if err != nil {
		return err
	}
	return r.tf.Push(ctx, emptied)
}
