package app

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kfctl/kfctl/internal/audit"
	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/cluster"
	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/finding"
	"github.com/kfctl/kfctl/internal/scan"
	"github.com/kfctl/kfctl/internal/versions"
)

// ScanRequest asks for the pins in existing repositories.
type ScanRequest struct {
	Folders []string // none means the working folder
	Clouds  []string // as typed; none means all
}

// Scan finds and judges the pins.
func (a *App) Scan(ctx context.Context, request ScanRequest) (finding.Report, error) {
	s, err := a.survey(ctx, request)
	if err != nil {
		return finding.Report{}, err
	}
	var findings []finding.Finding
	for _, pin := range s.Pins {
		findings = append(findings, s.judgeScanned(pin))
	}
	return s.report(findings), ctx.Err()
}

// survey is a scan with all that is needed to judge it.
type survey struct {
	*scan.Result
	scan.Judge
	file    *versions.File
	auditor *audit.Auditor
}

func (a *App) survey(ctx context.Context, request ScanRequest) (*survey, error) {
	var clouds []string
	for _, given := range request.Clouds {
		policy, known := a.Calendar.Find(given)
		if !known {
			return nil, fault.Invalid("unknown cloud %q", given).Fix("Use one of %s.", strings.Join(scannedClouds(a.Calendar), ", "))
		}
		clouds = append(clouds, policy.Name)
	}
	s, folders := &survey{}, request.Folders
	if len(folders) == 0 {
		folders = []string{"."}
	}
	var err, unusable error
	if s.Result, err = scan.Find(ctx, a.Calendar, folders...); err != nil {
		return nil, err
	}
	// Other projects have a versions.yaml of their own, and a scan needs no set-up.
	if s.file, unusable = a.PinsOrEmpty(); unusable != nil {
		s.file = versions.Empty()
	}
	if s.auditor = a.Auditor(s.file); unusable != nil {
		s.auditor.Note("The settings in versions.yaml were not used: %s", audit.OneLine(unusable))
	}
	isWanted := func(use scan.Use) bool { return clouds == nil || slices.Contains(clouds, use.Cloud) }
	s.Pins = slices.DeleteFunc(s.Pins, func(pin scan.Pin) bool { return !slices.ContainsFunc(pin.Active(), isWanted) })

	verdicts := map[versions.Question]finding.Finding{}
	s.Judge = scan.Judge{Calendar: a.Calendar, Verdict: func(q versions.Question) finding.Finding {
		if _, known := verdicts[q]; !known {
			verdicts[q] = s.auditor.Verdict(ctx, q, s.scope(q.Cloud))
		}
		return verdicts[q]
	}}
	audit.Each(a.Calendar.Provisioned(), func(name string) (failed bool) { // all clouds at once, rather than as each comes up
		if slices.ContainsFunc(s.Pins, func(pin scan.Pin) bool { return pin.Kind == finding.KindPin && pin.Active()[0].Cloud == name }) {
			_, failed = s.auditor.Ask(ctx, name, s.scope(name))
		}
		return failed
	})
	return s, nil
}

// scannedClouds leaves out a calendar that is only there for others to follow.
func scannedClouds(calendar versions.Calendar) []string {
	clouds := maps.Clone(calendar)
	for _, policy := range calendar {
		delete(clouds, policy.Follows)
	}
	return slices.Sorted(maps.Keys(clouds))
}

func (s *survey) scope(name string) cloud.Scope {
	pin, _ := s.file.Pin(name)
	return audit.PinScope(pin)
}

// judgeScanned points the remedy at the scanned folder, since a plain bump would edit versions.yaml.
func (s *survey) judgeScanned(pin scan.Pin) finding.Finding {
	f := s.Finding(pin)
	if isBump(f.Fix) {
		f.Fix += " --in " + cluster.ShellQuote(cmp.Or(pin.Root, path.Dir(pin.File)))
		if needsHand := pin.Version.HasPatch && !s.Calendar[f.Cloud].Provisioned; pin.Fixed != "" || needsHand {
			f.Fix = "move it by hand: " + cmp.Or(pin.Fixed, "kfctl cannot ask "+s.Calendar[f.Cloud].Title+" for its builds")
		}
	}
	return f
}

func isBump(fix string) bool { return strings.HasPrefix(fix, "kfctl versions bump") }

// report adds what could not be read or followed.
func (s *survey) report(findings []finding.Finding) finding.Report {
	for _, problem := range s.Problems {
		findings = append(findings, problem.Finding())
	}
	const shown = 10
	for _, place := range s.Unresolved[:min(len(s.Unresolved), shown)] {
		s.auditor.Note("Not judged: the version of the cluster at %s:%d is not in these files.", place.File, place.Line)
	}
	if more := len(s.Unresolved) - shown; more > 0 {
		s.auditor.Note("Not judged: the versions of %s, for the same reason.", counted(more, "more cluster"))
	}
	if len(s.Pins)+len(s.Unresolved) == 0 {
		s.auditor.Note("No managed Kubernetes cluster was found in %s of Terraform, Terragrunt or YAML.", counted(s.Files, "file"))
	}
	return s.auditor.Report(findings)
}
