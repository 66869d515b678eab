package digitalocean

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/fault"
)

// Login implements cloud.Adapter.
func (Adapter) Login(context.Context) (cloud.Session, error) {
	for _, variable := range []string{"DIGITALOCEAN_TOKEN", "DIGITALOCEAN_ACCESS_TOKEN"} {
		if token := strings.TrimSpace(os.Getenv(variable)); token != "" {
			return newSession(token, variable)
		}
	}
	path := os.Getenv("DIGITALOCEAN_CONFIG")
	if path == "" {
		dir, err := os.UserConfigDir()
		if err != nil {
			return nil, cloud.ErrNoLogin
		}
		path = filepath.Join(dir, "doctl", "config.yaml")
	}
	return doctlLogin(path)
}

func doctlLogin(path string) (cloud.Session, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, cloud.ErrNoLogin
	} else if err != nil {
		return nil, fault.New(fault.Unchecked, "cannot read doctl's login: %w", err).Fix(loginHelp)
	}
	var config struct {
		Context  string            `yaml:"context"`
		Token    string            `yaml:"access-token"`
		Contexts map[string]string `yaml:"auth-contexts"`
	}
	// The parser's own message can quote a token.
	if yaml.Unmarshal(text, &config) != nil {
		return nil, fault.New(fault.Unchecked, "this is not a configuration that doctl wrote").At(path, 0).Fix(loginHelp)
	}
	current := strings.ToLower(cmp.Or(os.Getenv("DIGITALOCEAN_CONTEXT"), config.Context, "default"))
	token := config.Token
	if current != "default" {
		token = ""
		for name, value := range config.Contexts {
			if strings.EqualFold(name, current) {
				token = value
			}
		}
	}
	switch token = strings.TrimSpace(token); {
	case token != "":
		return newSession(token, "doctl's context "+current)
	case current == "default":
		return nil, cloud.ErrNoLogin
	default:
		return nil, fault.New(fault.Unchecked, "doctl's context %q has no token", current).At(path, 0).
			Fix("Run doctl auth init to give it one, or doctl auth switch to use another.")
	}
}
