package dashboard

import (
	"charm.land/huh/v2"
	"charm.land/lipgloss/v2"

	"github.com/kfctl/kfctl/internal/ui/look"
)

// focus readies a huh field to stand alone. The screens take enter themselves, so that fast typing is never
// delivered to a field that is about to close.
func (s *shell) focus(field huh.Field) huh.Field {
	field = field.WithKeyMap(huh.NewDefaultKeyMap()).WithTheme(huh.ThemeFunc(s.fieldStyles))
	field.Focus()
	return field
}

func (s *shell) fieldStyles(bool) *huh.Styles {
	t := s.theme
	cursor := t.Title.SetString(look.MarkCursor + " ")
	styles := huh.FieldStyles{
		Title: t.Strong, Description: t.Muted, MultiSelectSelector: cursor, SelectedOption: t.Accent,
		SelectedPrefix: t.Good.SetString("[" + look.MarkGood + "] "), UnselectedPrefix: t.Muted.SetString("[ ] "),
		TextInput: huh.TextInputStyles{Cursor: t.Accent, Prompt: t.Title, Placeholder: t.Muted, Text: lipgloss.NewStyle()},
	}
	return &huh.Styles{Focused: styles, Blurred: styles}
}
