package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/finding"
	"github.com/kfctl/kfctl/internal/report"
)

type outputSettings struct {
	output, failOn string
}

func (c *cli) outputFlag(root *cobra.Command) {
	root.PersistentFlags().StringVarP(&c.output, "output", "o", "table", "`FORMAT`: table or json; for findings also markdown, sarif, junit or github")
}

// findingFlags belong on every command that yields findings.
func (c *cli) findingFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.failOn, "fail-on", "error", "exit 2 on a finding of this `SEVERITY` or worse: error, warning or never")
}

// format is the format asked for, which must be one that the command has.
func (c *cli) format(allowed ...report.Format) (report.Format, error) {
	format, err := report.ParseFormat(c.output)
	if err == nil && !slices.Contains(allowed, format) {
		err = fault.Invalid("this command has no %s output", format).Fix("Use one of %v.", allowed)
	}
	return format, err
}

func (c *cli) reportOptions() report.Options {
	options := report.Options{Color: colourful(c.Out), Version: c.Version}
	if fd, ok := terminal(c.Out); ok {
		options.Width, _, _ = term.GetSize(fd)
	}
	return options
}

func (c *cli) writeJSON(value any) error {
	encoder := json.NewEncoder(c.Out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// findings checks the output flags, runs the check, writes its report and gives the exit code.
func (c *cli) findings(check func() (finding.Report, error)) error {
	format, err := c.format(report.Table, report.JSON, report.Markdown, report.SARIF, report.JUnit, report.GitHub)
	if err != nil {
		return err
	}
	options := c.reportOptions()
	switch failOn := finding.Severity(strings.ToLower(c.failOn)); failOn {
	case finding.SeverityError, finding.SeverityWarning:
		options.FailOn = failOn
	case "never":
	default:
		return fault.Invalid("--fail-on is %q", c.failOn).Fix("Use error, warning or never.")
	}
	result, err := check()
	if err != nil {
		return err
	}
	if err := report.Write(c.Out, format, result, options); err != nil {
		return err
	}
	switch {
	case options.FailOn != "" && len(finding.AtLeast(result.Findings, options.FailOn)) > 0:
		return exit(fault.Findings)
	case len(result.Unchecked) > 0 || slices.ContainsFunc(result.Findings, func(f finding.Finding) bool { return f.Severity == finding.SeverityUnknown }):
		return exit(fault.Unchecked)
	}
	return nil
}

// remarks shows a report's notes on stderr, for a command whose result is something else, and gives the exit code.
func (c *cli) remarks(result finding.Report) error {
	for _, note := range result.Notes {
		c.say(c.Err, "%s", note)
	}
	for _, line := range result.Unchecked {
		c.say(c.Err, "Could not check %s", line)
	}
	if len(result.Unchecked) > 0 {
		return exit(fault.Unchecked)
	}
	return nil
}

// say writes one line that may hold users' text.
func (c *cli) say(to io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintln(to, report.Clean(fmt.Sprintf(format, args...)))
}
