package cli

import (
	"github.com/spf13/cobra"

	"github.com/kfctl/kfctl/internal/app"
)

// dashboard is kfctl with no command.
func (c *cli) dashboard(cmd *cobra.Command) error { return cmd.Help() }

// createForm asks for what the flags left open.
func (c *cli) createForm(_ *cobra.Command, request app.CreateRequest) (app.CreateRequest, error) {
	return request, nil
}
