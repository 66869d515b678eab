package dashboard

import (
	"context"
	"errors"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/kfctl/kfctl/internal/event"
	"github.com/kfctl/kfctl/internal/ui/look"
	"github.com/kfctl/kfctl/internal/ui/progress"
)

// operation shows one piece of long work. It stays, with the outcome, until the user closes it.
type operation struct {
	*dashboard
	title, line string
	cancel      context.CancelFunc
	// closed runs when the user goes back.
	closed func()

	tracker progress.Tracker
	history []progress.Entry
	plan    *event.Plan
	summary *progress.Entry
	prompt  *progress.Prompt
	started time.Time
	took    time.Duration
	worked  bool // on a resource
	ended   bool
	err     error

	// leaving is the question whether to stop, and thenQuit what the user was doing when it came up.
	leaving, stopping, thenQuit bool

	// undecided means that the next question is about the plan.
	undecided               bool
	onPlan, folded, logOpen bool
	planScroll, scroll      look.Scroll
	// held means that the user has scrolled back from the end of the progress.
	held bool
}

func (d *dashboard) operate(title, command string, work func(context.Context, event.Console) error) *operation {
	ctx, cancel := context.WithCancel(d.ctx)
	o := &operation{dashboard: d, title: title, line: command, cancel: cancel, started: time.Now(), logOpen: d.height >= tall}
	d.dialog = o
	console := event.Console{
		Sink: func(e event.Event) {
			e = progress.Clean(e)
			d.post(func() { o.follow(e) })
		},
		Confirm: func(ctx context.Context, q event.Question) error {
			defer d.post(func() { o.prompt = nil })
			return progress.Ask(ctx, q, func(prompt *progress.Prompt) {
				d.post(func() { o.prompt, o.onPlan, o.undecided = prompt, o.undecided, false })
			})
		},
	}
	d.working.Add(1)
	d.spawn(func() {
		defer d.working.Done()
		defer cancel()
		err := work(ctx, console)
		d.post(func() { o.end(err) })
	})
	return o
}

func (o *operation) follow(e event.Event) {
	entry, settled := o.tracker.Apply(e)
	switch {
	case e.Type == event.Summary:
		if o.summary != nil {
			o.history = append(o.history, *o.summary)
		}
		o.summary = &entry
		return
	case e.Type == event.Planned && o.undecided: // one question covers both plans, so neither may hide the other
		if o.onPlan = true; len(e.Plan.Changes) > 0 {
			o.plan = &event.Plan{Title: o.plan.Title + " · " + e.Plan.Title, Changes: slices.Concat(o.plan.Changes, e.Plan.Changes)}
		}
	case e.Type == event.Planned:
		o.plan, o.planScroll, o.undecided = e.Plan, look.Scroll{}, len(e.Plan.Changes) > 0
		o.onPlan = o.undecided
	case e.Type == event.ResourceStarted:
		o.onPlan, o.undecided, o.worked = false, false, true
	case e.Type == event.StageStarted:
		o.onPlan = false
	}
	if settled {
		o.history = append(o.history, entry)
	}
}

func (o *operation) end(err error) {
	o.ended, o.err, o.took, o.leaving = true, err, time.Since(o.started), false
	if o.thenQuit && o.stopping {
		o.quit(err)
		return
	}
	if o.worked || o.missing {
		o.reload()
	} else {
		o.refresh()
	}
}

func (o *operation) moving() bool { return !o.ended && o.prompt == nil }

func (o *operation) typing() bool { return o.prompt != nil && o.prompt.Expect != "" && !o.leaving }

// askToStop takes being asked twice as a yes.
func (o *operation) askToStop(thenQuit bool) {
	if o.stopping || o.leaving && thenQuit && o.thenQuit {
		o.stop(thenQuit)
		return
	}
	o.leaving, o.thenQuit = true, thenQuit
}

func (o *operation) stop(thenQuit bool) {
	o.leaving, o.stopping, o.thenQuit = false, true, o.thenQuit || thenQuit
	o.cancel()
}

func (o *operation) interrupted() bool { return o.stopping || errors.Is(o.err, context.Canceled) }

func (o *operation) update(msg tea.Msg) tea.Cmd {
	key := keyOf(msg)
	switch {
	case o.leaving && key == "y":
		o.stop(false)
	case o.leaving && (key == "n" || key == "esc"):
		o.leaving, o.thenQuit = false, false
	case o.leaving:
	case o.typing() && key != "up" && key != "down" && key != "pgup" && key != "pgdown" && key != "tab":
		if o.prompt.Update(msg) {
			o.prompt = nil
		}
	case o.prompt != nil && (key == "y" || key == "n" || key == "esc"):
		o.prompt.Answer(map[string]string{"y": "yes"}[key])
		o.prompt = nil
	case o.ended && (key == "esc" || key == "enter"):
		if o.dialog = nil; o.closed != nil {
			o.closed()
		}
	case key == "esc":
		o.askToStop(false)
	default:
		o.browse(key)
	}
	return nil
}

func (o *operation) browse(key string) {
	switch {
	case key == "tab":
		o.onPlan = !o.onPlan && o.plan != nil
	case key == "l":
		o.logOpen = !o.logOpen
	case o.onPlan && (key == "left" || key == "right"):
		o.folded = key == "left"
	case o.onPlan:
		o.planScroll.Slide(key)
	case o.scroll.Slide(key):
		o.held = !o.scroll.AtEnd()
	}
}

func (o *operation) command() string { return o.line }

func (o *operation) hints() []look.Hint {
	var hints []look.Hint
	add := func(key, does string) { hints = append(hints, look.Hint{Key: key, Does: does}) }
	switch {
	case o.leaving:
		add("y", "stop")
		add("n", "carry on")
		return hints
	case o.typing():
		add("enter", "confirm")
		add("esc", "cancel")
	case o.prompt != nil:
		add("y", "yes")
		add("n", "no")
	case o.ended:
		add("enter", "back")
	case !o.stopping:
		add("esc", "stop")
	}
	if o.onPlan {
		add("↑↓", "scroll")
		if !o.typing() {
			add("←→", "fold")
		}
		add("tab", "progress")
	} else if o.plan != nil {
		add("tab", "plan")
	}
	if !o.typing() {
		add("l", "log")
	}
	return hints
}
