package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kfctl/kfctl/internal/app"
	"github.com/kfctl/kfctl/internal/compat"
	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/finding"
	"github.com/kfctl/kfctl/internal/report"
	"github.com/kfctl/kfctl/internal/textfile"
	"github.com/kfctl/kfctl/internal/versions"
)

func (c *cli) bumpCommand() *cobra.Command {
	var request app.BumpRequest
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "bump [CLOUD]...",
		Short: "Move pins, or say what blocks that",
		Long: "Move each pin in versions.yaml that is not ok to the nearest minor that is, and show the diff. With --in, move the\n" +
			"pins that versions scan finds there, by one minor. Add-ons, removed APIs and tools are judged against the target\n" +
			"first: an error blocks the bump, with exit 4 and nothing changed. It never prompts, lowers a pin or touches a cluster.",
		Example:           "  kfctl versions bump\n  kfctl versions bump aws --to 1.36 --dry-run\n  kfctl versions bump --in infra/",
		ValidArgsFunction: c.completion(c.cloudNames),
		RunE: func(cmd *cobra.Command, clouds []string) error {
			request.Clouds = append(request.Clouds, clouds...)
			var result *app.BumpResult
			err := c.findings(func() (_ finding.Report, err error) {
				if result, err = c.app.Bump(cmd.Context(), request); err != nil {
					return finding.Report{}, err
				}
				return c.carryOut(result, dryRun)
			})
			return bumpOutcome(result, err)
		},
	}
	c.minorFlag(cmd, &request.To, "move to this `MINOR`, such as 1.36")
	c.cloudsFlag(cmd, &request.Clouds)
	cmd.Flags().StringVar(&request.In, "in", "", "edit the pins that a scan finds in `DIR`, not those in versions.yaml")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the diff and write nothing")
	cmd.Flags().BoolVar(&request.IgnoreBlockers, "ignore-blockers", false, "move the pins even if something is known to break")
	c.findingFlags(cmd)
	return cmd
}

// minorValue is a flag that holds a minor.
type minorValue struct{ minor *versions.Minor }

func (v minorValue) Set(text string) error { return v.minor.UnmarshalText([]byte(text)) }
func (minorValue) Type() string            { return "minor" }

func (v minorValue) String() string {
	if v.minor.IsZero() {
		return ""
	}
	return v.minor.String()
}

func (c *cli) minorFlag(cmd *cobra.Command, minor *versions.Minor, usage string) {
	cmd.Flags().Var(minorValue{minor}, "to", usage)
	c.completeFlag(cmd, "to", c.minorNames)
}

// carryOut writes the edits, if it may, and shows them. In a format for programs, stdout holds only the report.
func (c *cli) carryOut(result *app.BumpResult, dryRun bool) (finding.Report, error) {
	verb := "moved"
	switch {
	case result.Blocked:
		verb = "cannot move"
	case dryRun:
		verb = "would move"
	default:
		if err := textfile.Apply(result.Edits); err != nil {
			return finding.Report{}, err
		}
	}
	var lines []string
	for _, move := range result.Moves {
		lines = append(lines, describeMove(move, verb))
	}
	if len(result.Moves) == 0 {
		lines = append(lines, "There is no pin to move.")
	}
	var steps []string
	if len(result.Steps) > 0 && !result.Blocked {
		steps = []string{"Blockers were ignored. Still to do: " + compat.InOrder(result.Steps) + "."}
	}
	shown, diffTo := result.Report, c.Err
	if format, _ := report.ParseFormat(c.output); format == report.Table {
		diffTo = c.Out
		c.say(c.Out, "%s\n", strings.Join(lines, "\n"))
	} else if result.Blocked {
		steps = slices.Concat(lines, blockedLines(result))
	} else {
		steps = slices.Concat(lines, steps)
	}
	shown.Notes = slices.Concat(steps, shown.Notes)
	if !result.Blocked {
		c.showDiff(diffTo, result.Edits)
	}
	return shown, nil
}

func (c *cli) showDiff(to io.Writer, edits []textfile.Edit) {
	if diff := textfile.Diff(edits); diff != "" {
		c.say(to, "%s", strings.ReplaceAll(diff, "\r\n", "\n"))
	}
}

func describeMove(move app.Move, verb string) string {
	place := fmt.Sprintf("%s:%d: %s", move.File, move.Line, move.Cloud)
	if move.To.IsZero() {
		return fmt.Sprintf("%s stays at %s: %s.", place, move.From.Text, move.Note)
	}
	line := fmt.Sprintf("%s %s from %s to %s", place, verb, move.From, move.To)
	if move.Note != "" {
		line += ": " + move.Note
	}
	return line + "."
}

func blockedLines(result *app.BumpResult) []string {
	return append([]string{"In this order: " + compat.InOrder(result.Steps) + "."}, result.Safe...)
}

// bumpOutcome turns the report's exit code into the bump's: blockers refuse it, unless they were ignored.
func bumpOutcome(result *app.BumpResult, err error) error {
	code, reported := errors.AsType[exit](err)
	switch {
	case err != nil && !reported:
		return err
	case result.Blocked:
		return fault.Refuse("the bump is blocked, and no file was changed").
			Fix("%s\nTo go ahead anyway, pass --ignore-blockers.", strings.Join(blockedLines(result), "\n"))
	case len(result.Steps) > 0 && fault.Code(code) == fault.Findings:
		return nil
	}
	return err
}
