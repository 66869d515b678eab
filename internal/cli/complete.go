package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/kfctl/kfctl/internal/versions"
)

// completion offers words from the files and the calendar. It asks no cloud.
func (c *cli) completion(words func() []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		if c.open(cmd) != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return words(), cobra.ShellCompDirectiveNoFileComp
	}
}

func (c *cli) completeFlag(cmd *cobra.Command, flag string, words func() []string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, c.completion(words)) // fails only for a flag that does not exist
}

func (c *cli) cloudNames() []string { return c.app.Calendar.Provisioned() }

func (c *cli) clusterNames() []string {
	file, err := c.app.PinsOrEmpty()
	if err != nil {
		return nil
	}
	names, _ := c.app.Store(file).Names()
	return names
}

// minorNames are those that the calendar holds to be supported on some cloud.
func (c *cli) minorNames() []string {
	judge := c.app.Auditor(versions.Empty()).Judge
	var names []string
	for _, name := range c.cloudNames() {
		for _, candidate := range judge.Candidates(versions.Question{Cloud: name}) {
			names = append(names, candidate.Minor.String())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *cli) cloudsFlag(cmd *cobra.Command, clouds *[]string) {
	cmd.Flags().StringSliceVar(clouds, "cloud", nil, "only this `CLOUD`: digitalocean, aws or google; may be repeated")
	c.completeFlag(cmd, "cloud", c.cloudNames)
}

// firstArgument completes a command's one argument.
func (c *cli) firstArgument(words func() []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return c.completion(words)(cmd, args, typed)
	}
}
