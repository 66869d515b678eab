package progress

import (
	"fmt"

	"github.com/kfctl/kfctl/internal/event"
	"github.com/kfctl/kfctl/internal/ui/look"
)

// PlainLines is an event as it appears in a log: no escape codes, and nothing redrawn.
func PlainLines(e event.Event) []string {
	var none look.Theme
	say := func(prefix, format string, args ...any) []string {
		return look.Hang(prefix, none.Muted, fmt.Sprintf(format, args...), 0)
	}
	words, took := wordingOf(e.Action), ""
	if e.Elapsed > 0 {
		took = " (" + look.Duration(e.Elapsed) + ")"
	}
	switch e.Type {
	case event.StageStarted:
		return say("", "%s...", e.Stage)
	case event.StageDone:
		return say("", "%s: done%s", e.Stage, took)
	case event.StageFailed:
		return say("", "%s: failed%s", e.Stage, took)
	case event.ResourceStarted:
		return say("  ", "%s: %s", e.Resource, words.doing)
	case event.ResourceDone:
		return say("  ", "%s: %s%s", e.Resource, words.done, took)
	case event.ResourceFailed:
		if e.Message != "" {
			took += ": " + e.Message
		}
		return say("  ", "%s: failed%s", e.Resource, took)
	case event.Planned:
		return PlanLines(&none, e.Plan, 0)
	case event.Warning:
		return say("warning: ", "%s", e.Message)
	case event.Log:
		return say("  | ", "%s", e.Message)
	}
	lines := say("", "%s", e.Message)
	if e.Next != "" {
		lines = append(lines, say("Next: ", "%s", e.Next)...)
	}
	return lines
}
