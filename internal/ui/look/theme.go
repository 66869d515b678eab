// Package look holds the colours, marks and layout helpers that every view shares.
package look

import (
	"charm.land/lipgloss/v2"

	"github.com/kfctl/kfctl/internal/finding"
)

// Theme is a set of styles. The zero Theme writes no escape codes.
type Theme struct {
	Dark                       bool
	Strong, Muted, Border      lipgloss.Style
	Accent, Good, Warning, Bad lipgloss.Style
	// Title heads a pane, and Chip is the open tab.
	Title, Chip lipgloss.Style
}

// NewTheme returns the styles for a dark or a light background. Plain text keeps the terminal's own colour.
func NewTheme(dark bool) *Theme {
	ink := func(onLight, onDark string) lipgloss.Style {
		return lipgloss.NewStyle().Foreground(lipgloss.LightDark(dark)(lipgloss.Color(onLight), lipgloss.Color(onDark)))
	}
	accent := ink("#4338CA", "#9DA9FF")
	return &Theme{
		Dark:    dark,
		Strong:  lipgloss.NewStyle().Bold(true),
		Muted:   ink("#5F6878", "#8B93A7"),
		Border:  ink("#B8BFCC", "#454C60"),
		Accent:  accent,
		Good:    ink("#15803D", "#5FD68B"),
		Warning: ink("#A85400", "#F5C252"),
		Bad:     ink("#C81E1E", "#FF7B7B"),
		Title:   accent.Bold(true),
		Chip:    accent.Bold(true).Reverse(true),
	}
}

// TerminalTheme uses the terminal's own palette, for lines that stay in its history and cannot be redrawn once the
// background is known.
func TerminalTheme() *Theme {
	base := lipgloss.NewStyle()
	accent := base.Foreground(lipgloss.Cyan)
	return &Theme{
		Strong: base.Bold(true), Muted: base.Faint(true), Border: base.Faint(true), Accent: accent, Title: accent.Bold(true),
		Good: base.Foreground(lipgloss.Green), Warning: base.Foreground(lipgloss.Yellow), Bad: base.Foreground(lipgloss.Red),
	}
}

// The marks say without colour what colour says.
const (
	MarkGood    = "✓"
	MarkWarning = "!"
	MarkBad     = "✗"
	MarkUnknown = "?"
	MarkCursor  = "❯"
)

// Severity returns a severity's style and mark.
func (t *Theme) Severity(severity finding.Severity) (lipgloss.Style, string) {
	switch severity {
	case finding.SeverityOK:
		return t.Good, MarkGood
	case finding.SeverityWarning:
		return t.Warning, MarkWarning
	case finding.SeverityError:
		return t.Bad, MarkBad
	default:
		return t.Muted, MarkUnknown
	}
}
