package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"github.com/kfctl/kfctl/internal/app"
	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/report"
	"github.com/kfctl/kfctl/internal/yamlfile"
)

// settings are the flags that commands share.
type settings struct {
	outputSettings
	options   app.Options
	directory string
	at        string
	warnDays  uint16
	logLevel  string
	yes       bool
}

func (c *cli) commonFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVarP(&c.directory, "directory", "C", "", "run as if started in `DIR`")
	flags.BoolVarP(&c.yes, "yes", "y", false, "go ahead without asking; the guard still holds")
	flags.StringVar(&c.logLevel, "log-level", "info", "`LEVEL` of the log on stderr: debug, info, warn or error")
	flags.StringVar(&c.options.Terraform, "terraform", "", "`PATH` of Terraform or OpenTofu (default: the one on PATH)")
	flags.StringVar(&c.options.Templates, "templates", "", "`DIR` of Terraform templates to use in place of the built-in ones")
	c.outputFlag(root)
	c.completeFlag(root, "log-level", func() []string { return []string{"debug", "info", "warn", "error"} })
	_ = errors.Join(root.MarkPersistentFlagDirname("directory"), root.MarkPersistentFlagDirname("templates")) // both exist
}

// clockFlags belong on every command that gives a verdict.
func (c *cli) clockFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.at, "at", "", "judge as of `DATE`, such as 2027-03-27 (default: today)")
	flags.Uint16Var(&c.warnDays, "warn-days", 0, "warn `N` days before support ends (default: versions.yaml's, or 90)")
	flags.StringArrayVar(&c.options.Calendars, "calendar", nil, "`FILE` of dates to add to the built-in calendar")
}

// liveFlags belong on commands that can do without the clouds.
func (c *cli) liveFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&c.options.Offline, "offline", false, "ask no cloud; judge by the calendar alone")
	flags.BoolVar(&c.options.RequireLive, "require-live", false, "exit 3 if there is no login for a cloud")
}

// open reads the settings and makes the app.
func (c *cli) open(cmd *cobra.Command) error {
	ignored, err := layer(cmd)
	if err != nil {
		return err
	}
	level, err := zerolog.ParseLevel(strings.Replace(strings.ToLower(c.logLevel), "warning", "warn", 1))
	if err != nil {
		return fault.Invalid("unknown log level %q", c.logLevel).Fix("Use debug, info, warn or error.")
	}
	log := zerolog.New(zerolog.ConsoleWriter{Out: c.Err, NoColor: !colourful(c.Err), PartsExclude: []string{zerolog.TimestampFieldName}}).Level(level)
	for _, line := range ignored {
		log.Warn().Msg(report.Clean(line))
	}
	if c.directory != "" {
		if err := os.Chdir(c.directory); err != nil {
			return fault.Invalid("-C: %w", err).Fix("Name a folder that exists.")
		}
	}
	if c.at != "" && (c.options.At.UnmarshalText([]byte(c.at)) != nil || c.options.At.Estimate) {
		return fault.Invalid("--at %q is not a day", c.at).Fix("Write it like 2027-03-27.")
	}
	if cmd.Flags().Changed("warn-days") {
		c.options.WarnDays = new(int(c.warnDays))
	}
	c.options.Version = c.Version
	c.app, err = app.New(c.options, c.Adapters, log)
	return err
}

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
