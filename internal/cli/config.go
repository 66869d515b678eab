package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/yamlfile"
)

// flagOnly marks consent, and the flags that aim a command at something: neither may come from the surroundings.
func flagOnly(name string) bool {
	prefix, _, _ := strings.Cut(name, "-")
	return slices.Contains([]string{"allow", "force", "delete"}, prefix) || slices.Contains([]string{
		"yes", "prune", "ignore-blockers", "overwrite", "merge",
		"cluster", "kubeconfig", "context", "filename", "to", "in", "kubernetes", "directory", "help", "version",
	}, name)
}

// layer gives each flag that was not set its KFCTL_* variable, or else its key in the user's config file. It returns
// a line for each setting that it passed over.
func layer(cmd *cobra.Command) (ignored []string, err error) {
	config := viper.New()
	config.SetEnvPrefix("KFCTL")
	config.SetEnvKeyReplacer(strings.NewReplacer("-", "_"))
	config.AutomaticEnv()
	if dir, err := os.UserConfigDir(); err == nil {
		config.SetConfigFile(filepath.Join(dir, "kfctl", "config.yaml"))
		if err := config.ReadInConfig(); err != nil && !errors.Is(err, fs.ErrNotExist) {
			if parse, ok := errors.AsType[viper.ConfigParseError](err); ok {
				return nil, yamlfile.SyntaxError(config.ConfigFileUsed(), parse.Unwrap())
			}
			return nil, err
		}
	}
	for _, key := range config.AllKeys() {
		name := strings.ReplaceAll(key, "_", "-")
		config.SetDefault(name, config.Get(key))
		if !hasFlag(cmd.Root(), name) {
			ignored = append(ignored, config.ConfigFileUsed()+": "+key+" is not one of kfctl's flags, and is ignored")
		}
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed || !config.IsSet(flag.Name) || flag.Name == "version" {
			return
		}
		if flagOnly(flag.Name) {
			ignored = append(ignored, "--"+flag.Name+" counts only as a flag; the variable or config key is ignored")
			return
		}
		for _, value := range valuesOf(config, flag.Name) {
			if bad := cmd.Flags().Set(flag.Name, value); bad != nil {
				err = fault.Invalid("%w", plainValueError(bad)).Fix("Mend KFCTL_%s, or %s in %s.",
					strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_")), flag.Name, config.ConfigFileUsed())
			}
		}
	})
	return ignored, err
}

func valuesOf(config *viper.Viper, key string) []string {
	switch config.Get(key).(type) {
	case []any:
		return config.GetStringSlice(key)
	case time.Time: // YAML reads a bare day so
		return []string{config.GetTime(key).Format(time.DateOnly)}
	default:
		return []string{config.GetString(key)}
	}
}

func hasFlag(cmd *cobra.Command, name string) bool {
	return cmd.LocalFlags().Lookup(name) != nil || slices.ContainsFunc(cmd.Commands(), func(sub *cobra.Command) bool { return hasFlag(sub, name) })
}
