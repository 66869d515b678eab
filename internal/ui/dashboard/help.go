package dashboard

import (
	tea "charm.land/bubbletea/v2"

	"github.com/kfctl/kfctl/internal/ui/look"
)

// helpScreen lists the keys, with the command that does the same.
type helpScreen struct {
	*dashboard
	scroll look.Scroll
}

func (h *helpScreen) update(msg tea.Msg) tea.Cmd {
	if key := keyOf(msg); key != "" && !h.scroll.Slide(key) {
		h.help = nil
	}
	return nil
}

func (h *helpScreen) command() string    { return "kfctl --help" }
func (h *helpScreen) hints() []look.Hint { return []look.Hint{{Key: "esc", Does: "back"}} }

func (h *helpScreen) view(width, height int) []string {
	t := h.theme
	var rows [][]look.Cell
	add := func(where, key, does, command string) {
		rows = append(rows, []look.Cell{{Text: where, Style: &t.Strong}, {Text: key, Style: &t.Title}, {Text: does}, {Text: command, Style: &t.Muted}})
	}
	add("Any tab", "1 2 3 tab", "switch tabs", "")
	add("", "↑↓ j k g G", "move; also pgup, pgdn", "")
	add("", "/ esc", "filter a list; clear", "")
	add("", "n", "create a cluster", "kfctl create")
	add("", "r", "refresh", "kfctl versions check")
	add("", "q ctrl+c", "quit", "")
	add("Versions", "enter b", "review a bump", "kfctl versions bump")
	where := "Clusters"
	for _, action := range h.actions() {
		add(where, action.key, action.verb, action.command("NAME"))
		where = ""
	}
	add("Findings", "enter", "go to the pin or cluster", "")
	add("Progress", "y n", "answer a question", "--yes")
	add("", "tab", "plan or progress", "")
	add("", "←→", "fold or unfold the plan", "")
	add("", "l", "open the log", "")
	add("", "esc", "stop safely, or go back", "")
	columns := []look.Column{{Title: "WHERE"}, {Title: "KEY"}, {Title: "DOES"}, {Title: "SAME AS", Optional: true}}
	lines := h.scroll.Show(look.NewTable(columns, rows).Lines(t, nil, width-look.PaneColumns, len(rows)+1), height-look.PaneRows)
	return t.Pane(look.Pane{Title: "Keys", Lines: lines, Foot: t.Muted.Render(h.scroll.Position())}, width, height)
}
