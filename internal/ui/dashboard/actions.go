package dashboard

import (
	"context"
	"strings"

	"github.com/kfctl/kfctl/internal/app"
	"github.com/kfctl/kfctl/internal/event"
	"github.com/kfctl/kfctl/internal/finding"
)

// action is something that a key does to a cluster. It never carries consent: every question is asked, and what the
// guard refuses stays refused.
type action struct {
	key, verb string
	run       func(ctx context.Context, console event.Console, name string) error
}

func (a action) command(name string) string { return "kfctl " + a.verb + " " + name }

func (d *dashboard) actions() []action {
	return []action{
		{"p", "plan", nil}, {"a", "apply", nil}, {"u", "upgrade", nil}, {"c", "kubeconfig", nil}, {"d", "destroy", nil},
	}
}

func (d *dashboard) act(a action, name string) {
	d.operate(strings.ToUpper(a.verb[:1])+a.verb[1:]+" "+name, a.command(name), func(ctx context.Context, console event.Console) error {
		return a.run(ctx, console, name)
	})
}

func (d *dashboard) openCreate() {
	d.dialog = newForm(&d.shell, CreateRequest{}, func(request CreateRequest) {
		op := d.operate("Create "+request.Name, CreateCommand(request), func(ctx context.Context, console event.Console) error {
			return nil
		})
		op.closed = func() { d.clusters.show(request.Name) }
	}, func() { d.dialog = nil })
}

func scanWith(ctx context.Context, a *app.App, dirs []string) (finding.Report, error) {
	return finding.Report{}, nil
}
