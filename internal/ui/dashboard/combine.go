package dashboard

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/finding"
)

// statusNote marks a line on how the findings were reached. The notes come last in the list.
const statusNote finding.Status = "note"

// combined joins the audits and the scan, worst first. What could not be read or asked is a finding too.
func (f *facts) combined() []finding.Finding {
	var all, notes []finding.Finding
	for _, err := range unjoin(errors.Join(f.pinsErr, f.specsErr)) {
		all = append(all, unreadable(err))
	}
	var reports []finding.Report
	for _, c := range f.clouds {
		reports = append(reports, c.report, c.inside)
	}
	for _, r := range append(reports, f.scan) {
		all = append(all, r.Findings...)
		for _, line := range r.Unchecked {
			all = append(all, finding.Finding{Kind: finding.KindSetup, Subject: "not checked", Fix: "kfctl doctor"}.With(finding.StatusUnknown, line))
		}
		for _, line := range r.Notes {
			notes = append(notes, finding.Finding{Status: statusNote, Severity: finding.SeverityOK, Message: line})
		}
	}
	seen := map[identity]bool{}
	all = slices.DeleteFunc(append(all, notes...), func(one finding.Finding) bool {
		id := identityOf(one)
		defer func() { seen[id] = true }()
		return seen[id]
	})
	finding.WorstFirst(all)
	return all
}

// identity is what makes a finding the same when the audit and the scan both give it, or after a refresh.
type identity struct {
	kind                          finding.Kind
	cloud, subject, version, what string
	line                          int
}

func identityOf(f finding.Finding) identity {
	id := identity{f.Kind, f.Cloud, f.Subject, f.Version, cmp.Or(f.File, f.Message), f.Line}
	if f.Kind != finding.KindPin && f.Kind != finding.KindCluster {
		id.what += f.Message
	}
	return id
}

func unjoin(err error) []error {
	joined, ok := err.(interface{ Unwrap() []error })
	switch {
	case err == nil:
		return nil
	case !ok:
		return []error{err}
	}
	var all []error
	for _, part := range joined.Unwrap() {
		all = append(all, unjoin(part)...)
	}
	return all
}

// unreadable is an error, as it is for the commands, which stop at such a file.
func unreadable(err error) finding.Finding {
	f := finding.Finding{Kind: finding.KindFile, Status: finding.StatusUnreadable, Severity: finding.SeverityError, Message: err.Error()}
	if placed, ok := errors.AsType[*fault.Error](err); ok {
		f.File, f.Line, f.Message, f.Fix = filepath.ToSlash(placed.File), placed.Line, placed.Err.Error(), placed.Remedy
	}
	return f
}
