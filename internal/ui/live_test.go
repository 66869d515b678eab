//go:build unix

package ui_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/kfctl/kfctl/internal/event"
	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/ui"
	"github.com/kfctl/kfctl/test/rig"
)

const sceneVariable = "KFCTL_TEST_SCENE"

// TestMain lets the test binary stand in for a command, so that work can fail in ways that kfctl's own does not.
func TestMain(m *testing.M) {
	scene := os.Getenv(sceneVariable)
	if scene == "" {
		os.Exit(m.Run())
	}
	options := ui.Options{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Interactive: true, Title: "kfctl " + scene}
	os.Exit(int(fault.CodeOf(ui.Run(context.Background(), options, func(ctx context.Context, console event.Console) error {
		return play(ctx, console, scene)
	}))))
}

func play(ctx context.Context, console event.Console, scene string) error {
	switch scene {
	case "hostile":
		return deploy(console, hostile)
	case "panic":
		_ = console.Confirm(ctx, event.Question{Text: "Panic?"})
		panic("the work broke")
	case "long":
		plan := &event.Plan{}
		for i := range 100 {
			plan.Changes = append(plan.Changes, event.Change{Address: fmt.Sprintf("pool.p%03d", i), Action: event.Delete})
		}
		console.Emit(event.Event{Type: event.Planned, Plan: plan})
		return console.Confirm(ctx, event.Question{Text: "Destroy web?", Expect: "web"})
	}
	return console.Stage("Applying", func() error {
		console.Emit(event.Event{Type: event.ResourceStarted, Resource: "cluster.this", Action: event.Create})
		console.Say(event.Log, "still creating")
		<-ctx.Done()
		console.Say(event.Note, "state saved")
		return ctx.Err()
	})
}

func startScene(t *testing.T, scene string) *rig.Terminal {
	t.Helper()
	t.Parallel()
	self, err := os.Executable()
	rig.Check(t, err)
	sandbox := rig.NewSandbox(t)
	sandbox.Vars[sceneVariable] = scene
	terminal, err := rig.OpenTerminal(sandbox.Command(t.Context(), self), rig.Window{})
	rig.Check(t, err)
	t.Cleanup(terminal.Close)
	return terminal
}

// ends checks the exit code, that the terminal is restored, and what stays on it.
func ends(t *testing.T, terminal *rig.Terminal, want fault.Code, texts ...string) {
	t.Helper()
	code, err := terminal.Wait()
	rig.Check(t, err)
	if code != int(want) {
		t.Errorf("exit code %d, want %d", code, want)
	}
	for _, text := range texts {
		if history := terminal.History(); strings.Count(history, text) != 1 {
			t.Fatalf("want %q once in\n%s", text, history)
		}
	}
}

func TestCtrlCWaitsForTheWork(t *testing.T) {
	terminal := startScene(t, "slow")
	rig.Check(t, terminal.Await("cluster.this", "creating", "0 of 1"))
	terminal.Press("l")
	rig.Check(t, terminal.Await("still creating"))
	terminal.Press(rig.KeyCtrlC, rig.KeyCtrlC)
	ends(t, terminal, fault.Interrupted, "Stopping", "state saved", "✗ Applying", "cluster.this", "unfinished")
}

func TestAPlanTallerThanTheTerminalStaysWhole(t *testing.T) {
	terminal := startScene(t, "long")
	rig.Check(t, terminal.Await("Type web to confirm"))
	terminal.Press("web", rig.KeyEnter)
	want := []string{"100 to delete", "Destroy web? yes"}
	for i := range 100 {
		want = append(want, fmt.Sprintf("pool.p%03d", i))
	}
	ends(t, terminal, fault.OK, want...)
}

func TestTheTerminalIsRestoredAfterAPanic(t *testing.T) {
	terminal := startScene(t, "panic")
	rig.Check(t, terminal.Await("Panic?"))
	terminal.Press(rig.KeyEnter)
	ends(t, terminal, 2, "the work broke")
}

func TestTheLiveViewSpellsOutEscapeCodes(t *testing.T) {
	terminal := startScene(t, "hostile")
	ends(t, terminal, fault.OK, `Next: kfctl kubeconfig a\x1b]0;title`)
	if raw := terminal.Raw(); strings.Contains(raw, "\x1b]0;") || strings.Contains(raw, "\u202e") {
		t.Errorf("control characters in %q", raw)
	}
}
