package compat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kfctl/kfctl/internal/finding"
	"github.com/kfctl/kfctl/internal/versions"
)

// Inventory is what runs in a cluster, or is meant to.
type Inventory struct {
	Addons []Component
	Uses   []Use
	// Unread says what could not be looked at.
	Unread []finding.Finding
}

// Add takes in another inventory.
func (inv *Inventory) Add(other Inventory) {
	inv.Addons = append(inv.Addons, other.Addons...)
	inv.Uses = append(inv.Uses, other.Uses...)
	inv.Unread = append(inv.Unread, other.Unread...)
}

// Judge judges an inventory against a target.
func (t *Table) Judge(inv Inventory, target Target) []finding.Finding {
	return slices.Concat(t.Addons(inv.Addons, target), t.apis.Judge(inv.Uses, target), inv.Unread)
}

// APIs is the table's removed APIs.
func (t *Table) APIs() *APIs { return t.apis }

// Route is the answer to "is it safe to go there?".
type Route struct {
	// Findings are those at the destination, and the errors on the way to it.
	Findings []finding.Finding
	// Steps is what to do, in order. It is empty if nothing is in the way.
	Steps []string
	// Safe is the furthest minor that can be reached as things are. It may be the starting one.
	Safe versions.Minor
}

// PlanRoute follows a move one minor at a time, as a cluster makes it, so that each fix comes just before the
// hop that needs it. Title names what moves, and judge gives the findings at a minor.
func PlanRoute(title string, from, to versions.Minor, judge func(versions.Minor) []finding.Finding) Route {
	type culprit struct {
		kind                   finding.Kind
		subject, version, file string
		line                   int
		clusters               string
	}
	identify := func(f finding.Finding) culprit {
		return culprit{f.Kind, f.Subject, f.Version, f.File, f.Line, strings.Join(f.Clusters, " ")}
	}
	if from == to {
		judge = forPatch(judge)
	}
	route := Route{Findings: judge(to), Safe: to}
	listed, said := map[culprit]bool{}, map[string]bool{}
	for _, f := range finding.AtLeast(route.Findings, finding.SeverityError) {
		listed[identify(f)] = true
	}
	first, reached := to, from
	if from.Major == to.Major && from.Before(to) {
		first = from.Add(1)
	}
	for hop := first; !to.Before(hop); hop = hop.Add(1) {
		for _, f := range finding.AtLeast(judge(hop), finding.SeverityError) {
			if who := identify(f); !listed[who] {
				listed[who], route.Findings = true, append(route.Findings, f)
			}
			step := strings.TrimPrefix(cmp.Or(f.Fix, "mend "+f.Subject), "move ")
			if said[step] {
				continue
			}
			if hop != first && reached != hop.Add(-1) {
				reached = hop.Add(-1)
				route.Steps = append(route.Steps, title+" to "+reached.String())
			}
			if len(said) == 0 {
				route.Safe = reached
			}
			said[step], route.Steps = true, append(route.Steps, step)
		}
	}
	if len(said) > 0 {
		route.Steps = append(route.Steps, title+" to "+to.String())
	}
	return route
}

// forPatch keeps what is wrong already, and that a patch makes no worse, from holding up a security fix.
func forPatch(judge func(versions.Minor) []finding.Finding) func(versions.Minor) []finding.Finding {
	return func(minor versions.Minor) []finding.Finding {
		findings := judge(minor)
		for i, f := range findings {
			if f.Severity == finding.SeverityError && slices.Contains([]finding.Kind{finding.KindAddon, finding.KindAPI, finding.KindTool}, f.Kind) {
				findings[i].Severity = finding.SeverityWarning
			}
		}
		return findings
	}
}

// InOrder spells steps as one sentence.
func InOrder(steps []string) string { return strings.Join(steps, ", then ") }
