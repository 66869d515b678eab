package cli

import "github.com/spf13/cobra"

// dashboard is kfctl with no command.
func (c *cli) dashboard(cmd *cobra.Command) error { return cmd.Help() }
