package cli

import (
	"github.com/spf13/cobra"

	"github.com/kfctl/kfctl/internal/app"
	"github.com/kfctl/kfctl/internal/finding"
)

func (c *cli) scanCommand() *cobra.Command {
	var request app.ScanRequest
	cmd := &cobra.Command{
		Use:   "scan [DIR]...",
		Short: "Find and judge the pins in any existing repository",
		Long: "Find the Kubernetes versions of EKS, GKE, DigitalOcean, AKS, LKE, VKE and Civo clusters in Terraform, OpenTofu,\n" +
			"Terragrunt and eksctl files, and judge the literal that each comes from. It needs no set-up or login, and runs\n" +
			"none of the repository's code. Exits 2 on findings, and 3 if a file that may hold a pin cannot be read.",
		Example: "  kfctl versions scan\n  kfctl versions scan infra/ --at 2027-07-01 --fail-on warning\n  kfctl versions scan -o sarif",
		RunE: func(cmd *cobra.Command, folders []string) error {
			request.Folders = folders
			return c.findings(cmd, func() (finding.Report, error) { return c.app.Scan(cmd.Context(), request) })
		},
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
	}
	c.cloudsFlag(cmd, &request.Clouds)
	c.findingFlags(cmd)
	return cmd
}
