package audit

import (
	"context"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/finding"
	"github.com/kfctl/kfctl/internal/versions"
)

// PinScope is where a pin says to ask.
func PinScope(pin versions.Pin) cloud.Scope {
	return cloud.Scope{Region: pin.Region, Project: pin.Project}
}

// Pins judges the file's pins.
func (a *Auditor) Pins(ctx context.Context, file *versions.File, pins []versions.Pin) []finding.Finding {
	return Each(pins, func(pin versions.Pin) finding.Finding {
		verdict := a.Verdict(ctx, pin.Question(nil), PinScope(pin))
		verdict.File, verdict.Line = file.Path, pin.Line
		return verdict
	})
}

// Listing is what one cloud offers.
type Listing struct {
	Cloud           string
	Policy          *versions.Policy
	Region, Channel string
	Source          finding.Source
	Pin             versions.Pin // its Kubernetes is zero if the cloud has no pin
	Minors          []versions.Candidate
	// Withdrawn is the pin's minor, when it is not among Minors.
	Withdrawn *versions.Candidate
}

// Listing lists the minors that can be created with a pin's region, channel and support.
func (a *Auditor) Listing(ctx context.Context, pin versions.Pin) Listing {
	policy := a.Judge.Calendar[pin.Cloud]
	listing := Listing{Cloud: pin.Cloud, Policy: policy, Channel: policy.Channel(pin.Channel), Source: finding.SourceCalendar, Pin: pin}
	offer, _ := a.Ask(ctx, pin.Cloud, PinScope(pin))
	if offer != nil {
		listing.Source, listing.Region = finding.SourceAPI, offer.Region
	}
	question := pin.Question(offer)
	listing.Minors = a.Judge.Candidates(question)
	for _, candidate := range listing.Minors {
		if candidate.Minor == pin.Kubernetes.Minor {
			return listing
		}
	}
	if !pin.Kubernetes.IsZero() {
		listing.Withdrawn = &versions.Candidate{Minor: pin.Kubernetes.Minor, Term: a.Judge.Term(question), Verdict: a.Judge.Verdict(question)}
	}
	return listing
}
