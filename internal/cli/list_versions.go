package cli

import (
	"github.com/spf13/cobra"

	"github.com/kfctl/kfctl/internal/finding"
)

func (c *cli) listVersionsCommand() *cobra.Command {
	var clouds []string
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Show what each cloud offers, on a timeline of support",
		Args:  arguments(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			c.failOn = "never"
			return c.findings(func() (finding.Report, error) {
				listings, result, err := c.app.Listings(cmd.Context(), clouds)
				for _, listing := range listings {
					for _, minor := range listing.Minors {
						result.Findings = append(result.Findings, minor.Verdict)
					}
				}
				return result, err
			})
		},
	}
	c.cloudsFlag(cmd, &clouds)
	return cmd
}
