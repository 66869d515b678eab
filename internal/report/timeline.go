package report

import (
	"strconv"
	"strings"
	"time"

	"github.com/kfctl/kfctl/internal/versions"
)

// Phase is what a stretch of a timeline stands for.
type Phase int

// The phases.
const (
	PhaseNone     Phase = iota // before release, or after the end
	PhasePast                  // support that is used up
	PhaseStandard              // standard support still to come
	PhaseExtended              // support at a surcharge still to come
	PhaseUndated               // offered, with no known end
	PhaseToday
)

// Glyph draws one column of the phase, and tells it apart with no colour.
func (p Phase) Glyph() string { return [...]string{" ", "─", "█", "░", "·", "│"}[p] }

// Run is neighbouring columns of one phase.
type Run struct {
	Phase Phase
	Width int
}

// String draws the run.
func (r Run) String() string { return strings.Repeat(r.Phase.Glyph(), r.Width) }

// Axis lays days out over columns, so that all the bars drawn on it compare.
type Axis struct {
	at    versions.Date
	days  int // from at to the last column
	today int // at's column
	width int
}

// NewAxis spans a little of the past and all the support that the minors have left, in at least 8 columns.
func NewAxis(at versions.Date, minors []versions.Candidate, width int) Axis {
	axis := Axis{at: at, days: 365, width: max(width, 8)}
	axis.today = axis.width / 8
	for _, minor := range minors {
		if last := minor.Term.EndOfExtended.Or(minor.Term.EndOfSupport); !last.IsZero() {
			axis.days = max(axis.days, last.DaysFrom(at))
		}
	}
	return axis
}

// Column is where a day falls, which may be off the axis. It rounds away from today, so one day left still shows.
func (a Axis) Column(day versions.Date) int {
	scaled := day.DaysFrom(a.at) * (a.width - 1 - a.today)
	if scaled < 0 {
		return a.today + (scaled-a.days+1)/a.days
	}
	return a.today + (scaled+a.days-1)/a.days
}

// Labels marks today and each new year, in a line as wide as the axis.
func (a Axis) Labels() string {
	line := []rune(strings.Repeat(" ", a.width))
	free := 0
	mark := func(column int, text string) {
		if label := []rune(text); column >= free && column+len(label) <= a.width {
			free = column + copy(line[column:], label) + 1
		}
	}
	mark(a.today, "▼ today")
	for year := a.at.Day.Year() + 1; year <= a.at.Day.AddDate(0, 0, a.days).Year(); year++ {
		mark(a.Column(versions.DateOf(time.Date(year, time.January, 1, 0, 0, 0, 0, time.UTC))), "╷"+strconv.Itoa(year))
	}
	return string(line)
}

// Bar is one minor's support, as runs that together are as wide as the axis.
func (a Axis) Bar(term versions.Term) []Run {
	var runs []Run
	for column := range a.width {
		if phase := a.phase(term, column); len(runs) == 0 || runs[len(runs)-1].Phase != phase {
			runs = append(runs, Run{Phase: phase})
		}
		runs[len(runs)-1].Width++
	}
	return runs
}

func (a Axis) phase(term versions.Term, column int) Phase {
	last := term.EndOfExtended.Or(term.EndOfSupport)
	switch {
	case column == a.today:
		return PhaseToday
	case !term.Released.IsZero() && column < a.Column(term.Released), !last.IsZero() && column > a.Column(last):
		return PhaseNone
	case column < a.today:
		return PhasePast
	case term.EndOfSupport.IsZero():
		return PhaseUndated
	case column <= a.Column(term.EndOfSupport):
		return PhaseStandard
	}
	return PhaseExtended
}
