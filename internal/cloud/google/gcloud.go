package google

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/kfctl/kfctl/internal/textfile"
)

// gcloudConfig is gcloud's folder and its active configuration, keyed as in "core/project".
type gcloudConfig struct {
	dir      string
	settings map[string]string
}

// readGcloud takes a missing file for an empty one: gcloud need not be installed.
func readGcloud() gcloudConfig {
	config := gcloudConfig{dir: cmp.Or(firstSet("CLOUDSDK_CONFIG"), gcloudHome()), settings: map[string]string{}}
	if config.dir == "" {
		return config
	}
	name := cmp.Or(firstSet("CLOUDSDK_ACTIVE_CONFIG_NAME"), strings.TrimSpace(config.read("active_config")), "default")
	section := ""
	for line := range strings.Lines(config.read("configurations/config_" + name)) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[") {
			section = strings.Trim(line, "[]")
		} else if key, value, ok := strings.Cut(line, "="); ok {
			config.settings[strings.ToLower(section+"/"+strings.TrimSpace(key))] = strings.TrimSpace(value)
		}
	}
	return config
}

func (g gcloudConfig) read(name string) string {
	saved, _ := textfile.Read(filepath.Join(g.dir, name), fileLimit)
	text, _ := textfile.Decode(saved)
	return string(text)
}

func gcloudHome() string {
	if runtime.GOOS == "windows" {
		return filepath.Join(os.Getenv("APPDATA"), "gcloud")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".config", "gcloud")
}

// loginFiles are the application default login, and then the copy that a plain gcloud auth login leaves.
func (g gcloudConfig) loginFiles() []string {
	if g.dir == "" {
		return nil
	}
	files := []string{filepath.Join(g.dir, "application_default_credentials.json")}
	if account := cmp.Or(firstSet("CLOUDSDK_CORE_ACCOUNT"), g.settings["core/account"]); account != "" {
		files = append(files, filepath.Join(g.dir, "legacy_credentials", account, "adc.json"))
	}
	return files
}
