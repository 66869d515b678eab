package app

import (
	"context"
	"slices"

	"github.com/kfctl/kfctl/internal/finding"
	"github.com/kfctl/kfctl/internal/scan"
	"github.com/kfctl/kfctl/internal/versions"
)

// BumpIn works out how the pins that a scan finds would move. The report's errors are what those moves would break.
// It writes nothing.
func (a *App) BumpIn(ctx context.Context, request BumpRequest) (*BumpResult, error) {
	s, err := a.survey(ctx, ScanRequest{Folders: []string{request.In}, Clouds: request.Clouds})
	if err != nil {
		return nil, err
	}
	pins := slices.DeleteFunc(slices.Clone(s.Pins), func(pin scan.Pin) bool { return pin.Kind != finding.KindPin })
	if err := s.checkTarget(pins, request); err != nil {
		return nil, err
	}
	bumper := scan.Bumper{
		Judge: s.Judge, Clock: s.auditor.Judge, Toward: request.To,
		Ask: func(name string) (*versions.Offer, bool) { return s.auditor.Ask(ctx, name, s.scope(name)) },
	}
	result := &BumpResult{}
	var moving []scan.Change
	var findings []finding.Finding
	cited := map[scan.Place]bool{}
	for _, change := range bumper.Plan(pins) {
		pin := change.Pin
		result.Moves = append(result.Moves, Move{Cloud: pin.Active()[0].Cloud, File: pin.File, Line: pin.Line, From: pin.Version, To: change.To, Note: change.Note})
		if change.To.IsZero() {
			continue
		}
		moving = append(moving, change)
		for _, broken := range s.Breaks(pin, change.To.Minor) {
			if at := (scan.Place{File: broken.File, Line: broken.Line}); !cited[at] {
				cited[at], findings = true, append(findings, broken)
			}
		}
	}
	result.Report = s.report(findings)
	result.Edits, err = scan.Edits(moving)
	return result, err
}

// checkTarget refuses to set out for a minor that is not known to exist, as a bump of versions.yaml does.
func (s *survey) checkTarget(pins []scan.Pin, request BumpRequest) error {
	for _, pin := range pins {
		for _, question := range pin.Questions() {
			if !pin.Version.Minor.Before(request.To) {
				continue
			}
			question.Version, question.Use = request.To.Version(), versions.ToCreate
			goal := choice{Move: Move{Cloud: question.Cloud, To: question.Version}, verdict: s.Verdict(question)}
			if err := goal.refusal(request); err != nil {
				return err
			}
		}
	}
	return nil
}
