package report

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/kfctl/kfctl/internal/finding"
)

var workflowCommand = regexp.MustCompile(`(?m)^([\t\pZ]*):(:.*::)`)

// Clean makes any text safe for a terminal. Newlines and tabs stay; other control characters, and those that
// reorder text, are spelled out, as in \x1b. So is the start of what a GitHub runner would take from its log as a command.
func Clean(text string) string {
	var clean strings.Builder
	clean.Grow(len(text))
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if ascii := r >= ' ' && r <= '~' || r == '\n' || r == '\t'; !ascii && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			clean.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			clean.WriteRune(r)
		}
	}
	text = strings.ReplaceAll(clean.String(), "##[", `#\x23[`)
	if strings.Contains(text, "::") {
		return workflowCommand.ReplaceAllString(text, `$1\x3a$2`)
	}
	return text
}

func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' {
			return ' '
		}
		return r
	}, Clean(text))
}

// style is the parameter of a terminal's Select Graphic Rendition. The basic colours follow the user's theme.
type style string

const (
	plain   style = ""
	bold    style = "1"
	faint   style = "2"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
	magenta style = "35"
	cyan    style = "36"
)

func (o Options) paint(s style, text string) string {
	if !o.Color || s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + ansi.ResetStyle
}

// look gives each severity a mark as well as a colour, for those who see none.
func look(severity finding.Severity) (mark string, s style) {
	switch severity {
	case finding.SeverityOK:
		return "✓", green
	case finding.SeverityWarning:
		return "!", yellow
	case finding.SeverityUnknown:
		return "?", magenta
	default:
		return "✗", red
	}
}

// paragraph writes text after a label, wrapped to the width. It breaks only at spaces, since a date, a path or a
// flag that is split at a hyphen cannot be copied.
func (o Options) paragraph(out *strings.Builder, label string, s style, text string) {
	indent := ansi.StringWidth(label)
	flush := func(words []string) {
		out.WriteString(label + o.paint(s, strings.Join(words, " ")) + "\n")
		label = strings.Repeat(" ", indent)
	}
	for line := range strings.SplitSeq(strings.TrimSpace(Clean(text)), "\n") {
		words := strings.Split(line, " ")
		start, used := 0, indent
		for i := 0; o.Width > 0 && i < len(words); i++ {
			width := ansi.StringWidth(words[i])
			if i > start && used+width > o.Width {
				flush(words[start:i])
				start, used = i, indent
			}
			used += width + 1
		}
		flush(words[start:])
	}
}
