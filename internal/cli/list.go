package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/kfctl/kfctl/internal/report"
)

func (c *cli) listCommand() *cobra.Command {
	var clouds []string
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "Show each cluster's live version against its pin",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			format, err := c.format(report.Table, report.JSON)
			if err != nil {
				return err
			}
			clusters, result, err := c.app.Clusters(cmd.Context(), clouds)
			if err != nil {
				return err
			}
			if len(clusters) == 0 && format == report.Table {
				c.say(c.Err, "There are no clusters here. Make one with kfctl create, or adopt one with kfctl import.")
				return c.remarks(result)
			}
			return cmp.Or(report.WriteClusters(c.Out, format, result.At, clusters, c.reportOptions()), c.remarks(result))
		},
	}
	c.cloudsFlag(cmd, &clouds)
	c.clockFlags(cmd.Flags())
	c.liveFlags(cmd.Flags())
	return cmd
}
