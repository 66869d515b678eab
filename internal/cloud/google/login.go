package google

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/auth/credentials/impersonate"
	"cloud.google.com/go/compute/metadata"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/textfile"
)

const (
	tokenVariable = "GOOGLE_OAUTH_ACCESS_TOKEN" //nolint:gosec // a variable's name
	fileVariable  = "GOOGLE_APPLICATION_CREDENTIALS"
	keyVariable   = "GOOGLE_CREDENTIALS"
	fileLimit     = 1 << 20
	// metadataWait bounds the question "is this a Google machine?", which hangs on many that are not.
	metadataWait = 400 * time.Millisecond
)

func scopes() []string {
	return []string{"https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/userinfo.email"}
}

// login is a source of tokens, with what Terraform needs to use the same one.
type login struct {
	source  string
	tokens  auth.TokenProvider
	project string
	env     map[string]string
	secrets []string
}

type fixedToken string

func (t fixedToken) Token(context.Context) (*auth.Token, error) {
	return &auth.Token{Value: string(t)}, nil
}

// Login implements cloud.Adapter. It looks where Terraform's provider does, in the same order, and at gcloud's own
// account.
func (Adapter) Login(ctx context.Context) (cloud.Session, error) {
	gcloud := readGcloud()
	found, err := findLogin(ctx, gcloud)
	if err != nil {
		return nil, err
	}
	if target := firstSet("GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"); target != "" {
		found.source += " as " + target
		found.tokens, err = impersonate.NewCredentials(&impersonate.CredentialsOptions{
			TargetPrincipal: target, Scopes: scopes(),
			Credentials: auth.NewCredentials(&auth.CredentialsOptions{TokenProvider: found.tokens}),
		})
		if err != nil {
			return nil, unusable(found.source, err)
		}
	}
	project := firstSet("GOOGLE_PROJECT", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT", "CLOUDSDK_CORE_PROJECT")
	region := firstSet("GOOGLE_REGION", "GCLOUD_REGION", "CLOUDSDK_COMPUTE_REGION")
	return newSession(ctx, found, cloud.Scope{
		Project: cmp.Or(project, found.project, gcloud.settings["core/project"]),
		Region:  cmp.Or(region, gcloud.settings["compute/region"], defaultRegion),
	})
}

func findLogin(ctx context.Context, gcloud gcloudConfig) (login, error) {
	if token := firstSet(tokenVariable); token != "" {
		return login{source: tokenVariable, tokens: fixedToken(token), env: map[string]string{tokenVariable: token}, secrets: []string{token}}, nil
	}
	for _, variable := range []string{keyVariable, "GOOGLE_CLOUD_KEYFILE_JSON", "GCLOUD_KEYFILE_JSON", fileVariable} {
		value := firstSet(variable)
		if strings.HasPrefix(value, "{") {
			return loginFromJSON(variable, []byte(value), value)
		} else if value != "" {
			return loginFromFile(variable, value)
		}
	}
	for _, path := range gcloud.loginFiles() {
		if _, err := os.Stat(path); err == nil {
			return loginFromFile(path, path)
		}
	}
	return loginFromMetadata(ctx)
}

// loginFromFile gives Terraform an absolute path, as it runs in another folder. It uses the one variable that both
// the provider and the gcs backend read first.
func loginFromFile(source, path string) (login, error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, _ := os.UserHomeDir()
		path = filepath.Join(home, rest)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return login{}, unusable(source, err)
	}
	saved, err := textfile.Read(path, fileLimit)
	if err != nil {
		// The error is left out with its path, which may be a key that was pasted wrongly.
		return login{}, unusable(source, errors.New("it is neither JSON nor the path of a readable file of at most 1 MiB"))
	}
	content, err := textfile.Decode(saved)
	if err != nil {
		return login{}, unusable(source, err)
	}
	if !bytes.Equal(content, saved) {
		// Terraform's provider cannot read a file with a byte order mark.
		path = string(content)
	}
	return loginFromJSON(source, content, path)
}

func loginFromJSON(source string, content []byte, forTerraform string) (login, error) {
	var file keyFile
	if err := json.Unmarshal(content, &file); err != nil {
		// The parser's message would quote a part of the key.
		return login{}, unusable(source, errors.New("it is not a key file in valid JSON"))
	}
	tokens, err := credentials.NewCredentialsFromJSON(credentials.CredType(file.Type), content, &credentials.DetectOptions{Scopes: scopes()})
	if err != nil {
		return login{}, unusable(source, err)
	}
	return login{source: source, tokens: tokens, project: file.Project, env: map[string]string{keyVariable: forTerraform}, secrets: file.secrets()}, nil
}

type keyFile struct {
	Type         string   `json:"type"`
	Project      string   `json:"project_id"`
	PrivateKey   string   `json:"private_key"`
	ClientSecret string   `json:"client_secret"`
	RefreshToken string   `json:"refresh_token"`
	Source       *keyFile `json:"source_credentials"`
}

// secrets lists a key line by line, so that it is found however its line breaks are written.
func (f *keyFile) secrets() []string {
	if f == nil {
		return nil
	}
	const shortest = 12
	all := slices.Concat(strings.Fields(f.PrivateKey), []string{f.ClientSecret, f.RefreshToken}, f.Source.secrets())
	return slices.DeleteFunc(all, func(s string) bool { return len(s) < shortest })
}

func loginFromMetadata(ctx context.Context) (login, error) {
	probe, cancel := context.WithTimeout(ctx, metadataWait)
	defer cancel()
	// Other clouds answer at the same address, but not with a service account.
	email, err := metadata.GetWithContext(probe, "instance/service-accounts/default/email")
	if err != nil || !strings.HasSuffix(strings.TrimSpace(email), ".gserviceaccount.com") {
		return login{}, cmp.Or(ctx.Err(), cloud.ErrNoLogin)
	}
	const source = "this machine's service account"
	tokens, err := credentials.DetectDefault(&credentials.DetectOptions{Scopes: scopes()})
	if err != nil {
		return login{}, unusable(source, err)
	}
	project, _ := metadata.GetWithContext(probe, "project/project-id") // without it, the user is asked for one
	return login{source: source, tokens: tokens, project: strings.TrimSpace(project)}, nil
}

func unusable(source string, err error) error {
	return fault.New(fault.Unchecked, "the Google login from %s cannot be used: %w", source, err).Fix(loginHelp)
}

func firstSet(variables ...string) string {
	for _, variable := range variables {
		if value := strings.TrimSpace(os.Getenv(variable)); value != "" {
			return value
		}
	}
	return ""
}

// Credentials implements cloud.Provisioner. Terraform gets the login itself and not a token, which could expire
// during an apply.
func (s *session) Credentials(context.Context) (map[string]string, []string, error) {
	return s.login.env, s.login.secrets, nil
}

// Token implements cloud.Operator. GKE's API servers take the login's own access token.
func (s *session) Token(ctx context.Context, _, _ string) (cloud.Token, error) {
	token, err := ask(ctx, s, "get a token", s.token)
	if err != nil {
		return cloud.Token{}, err
	}
	if token.Expiry.IsZero() {
		// A token from the environment does not say when it ends, so kubectl should soon ask again.
		return cloud.Token{Value: token.Value, Expires: time.Now().Add(5 * time.Minute)}, nil
	}
	return cloud.Token{Value: token.Value, Expires: token.Expiry}, nil
}
