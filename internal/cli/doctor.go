package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kfctl/kfctl/internal/finding"
	"github.com/kfctl/kfctl/internal/report"
)

func (c *cli) doctorCommand() *cobra.Command {
	var clouds []string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check that this machine is ready",
		Long: "Check Terraform, each cloud's login and its permission to list versions, the state backends, and kubectl and\n" +
			"Helm on PATH. Those two never change the exit code.",
		Args: arguments(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			var result finding.Report
			err := c.findings(func() (_ finding.Report, err error) {
				result, err = c.app.Doctor(cmd.Context(), clouds)
				return result, err
			})
			if _, reported := errors.AsType[exit](err); !reported {
				return err
			}
			result.Findings = slices.DeleteFunc(result.Findings, func(f finding.Finding) bool { return f.Kind == finding.KindTool })
			failOn, _ := report.ParseFailOn(c.failOn) // findings has accepted it
			return exit(report.ExitCode(result, report.Options{FailOn: failOn}))
		},
	}
	c.cloudsFlag(cmd, &clouds)
	c.clockFlags(cmd.Flags())
	c.findingFlags(cmd)
	return cmd
}
