package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/finding"
	"github.com/kfctl/kfctl/internal/pipeline"
	"github.com/kfctl/kfctl/internal/report"
	"github.com/kfctl/kfctl/internal/textfile"
)

type outputSettings struct {
	output, failOn string
	reports        []string
	command        string // as in "kfctl versions check"
}

func (c *cli) outputFlag(root *cobra.Command) {
	root.PersistentFlags().StringVarP(&c.output, "output", "o", "table", "`FORMAT`: table or json; for findings also markdown, sarif, junit, github or ics")
	c.completeFlag(root, "output", func() []string { return report.Names(report.Formats()) })
}

// findingFlags belong on every command that yields findings.
func (c *cli) findingFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.failOn, "fail-on", "error", "exit 2 on a finding of this `SEVERITY` or worse: error, warning or never")
	cmd.Flags().StringArrayVar(&c.reports, "report", nil, "also write `FORMAT=FILE`, such as sarif=kfctl.sarif; may be repeated")
	c.completeFlag(cmd, "fail-on", func() []string { return []string{"error", "warning", "never"} })
	cmd.PreRun = func(cmd *cobra.Command, _ []string) { c.command = cmd.CommandPath() }
}

// format is the format asked for, which must be one that the command has.
func (c *cli) format(allowed ...report.Format) (report.Format, error) {
	format, err := report.ParseFormat(c.output)
	if err != nil || !slices.Contains(allowed, format) {
		return "", fault.Invalid("this command has no %q output", c.output).Fix("Use one of %s.", strings.Join(report.Names(allowed), ", "))
	}
	return format, nil
}

func (c *cli) reportOptions() report.Options {
	options := report.Options{Color: colourful(c.Out), Version: c.Version, Command: c.command}
	if fd, ok := terminal(c.Out); ok {
		options.Width, _, _ = term.GetSize(fd)
	}
	return options
}

func (c *cli) writeJSON(value any) error { return report.WriteJSON(c.Out, value) }

// findings checks the output flags, runs the check, writes its reports and gives the exit code.
func (c *cli) findings(check func() (finding.Report, error)) error {
	format, err := c.format(report.Formats()...)
	if err != nil {
		return err
	}
	options := c.reportOptions()
	if options.FailOn, err = report.ParseFailOn(c.failOn); err != nil {
		return err
	}
	checkout, err := pipeline.FindCheckout(".")
	if err != nil {
		return err
	}
	options.Dir = checkout.Dir
	files, err := parseReportFiles(c.reports)
	if err != nil {
		return err
	}
	result, err := check()
	if err != nil {
		// An earlier run's clean report must not stand for this one.
		return errors.Join(err, writeReportFiles(files, finding.Report{Unchecked: []string{err.Error()}}, options))
	}
	if err := errors.Join(report.Write(c.Out, format, result, options), writeReportFiles(files, result, options)); err != nil {
		return err
	}
	if format == report.ICS {
		_ = c.remarks(result) // a calendar has no place for them; the exit code follows
	}
	if code := report.ExitCode(result, options); code != fault.OK {
		return exit(code)
	}
	return nil
}

type reportFile struct {
	format report.Format
	path   string
}

func parseReportFiles(flags []string) ([]reportFile, error) {
	var files []reportFile
	for _, flag := range flags {
		name, path, _ := strings.Cut(flag, "=")
		if path == "" || path == "-" {
			return nil, fault.Invalid("--report %q names no file", flag).Fix("Write FORMAT=FILE, as in --report sarif=kfctl.sarif; -o FORMAT writes to stdout.")
		}
		format, err := report.ParseFormat(name)
		if err != nil {
			return nil, err
		}
		path = filepath.Clean(path)
		if slices.Contains([]string{".yaml", ".yml", ".tf", ".tofu", ".tfvars", ".tfstate", ".hcl"}, strings.ToLower(filepath.Ext(path))) {
			return nil, fault.Invalid("--report would write over %s, which is named like an input", path).Fix("Name another file.")
		}
		if slices.ContainsFunc(files, func(f reportFile) bool { return f.path == path }) {
			return nil, fault.Invalid("--report names %s twice", path).Fix("Give each report its own file.")
		}
		files = append(files, reportFile{format, path})
	}
	return files, nil
}

// writeReportFiles writes in place, as a shell's > does, since a report's file may be a pipe or a device.
func writeReportFiles(files []reportFile, result finding.Report, options report.Options) (err error) {
	options.Color, options.Width = false, 0
	for _, file := range files {
		var text bytes.Buffer
		bad := errors.Join(report.Write(&text, file.format, result, options), os.MkdirAll(filepath.Dir(file.path), 0o755))
		if bad == nil {
			bad = os.WriteFile(file.path, text.Bytes(), textfile.Public)
		}
		if bad != nil {
			err = errors.Join(err, fault.Invalid("--report: %w", bad).Fix("Name a file that can be written."))
		}
	}
	return err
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
