package digitalocean

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"

	"github.com/digitalocean/godo"
	"golang.org/x/oauth2"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/fault"
)

// session is one token.
type session struct {
	client *godo.Client
	token  string
	origin string // where the token came from

	// What one command asks for more than once.
	team    atomic.Pointer[string]
	options atomic.Pointer[godo.KubernetesOptions]
}

func newSession(token, origin string) (cloud.Session, error) {
	endpoint := cmp.Or(strings.TrimSpace(os.Getenv("DIGITALOCEAN_API_URL")), "https://api.digitalocean.com")
	if parsed, err := url.Parse(endpoint); err != nil || parsed.Host == "" {
		return nil, fault.Invalid("DIGITALOCEAN_API_URL is not a URL").Fix("Unset it, or write it like https://api.digitalocean.com.")
	}
	// godo's retries need exactly this transport.
	authorized := &http.Client{Transport: &oauth2.Transport{Source: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})}}
	client, err := godo.New(authorized, godo.SetBaseURL(endpoint), godo.SetUserAgent("kfctl"),
		godo.WithRetryAndBackoffs(godo.RetryConfig{RetryMax: 3, RetryWaitMin: new(0.2), RetryWaitMax: new(2.0)}))
	if err != nil {
		return nil, err
	}
	return &session{client: client, token: token, origin: origin}, nil
}

// Credentials implements cloud.Provisioner.
func (s *session) Credentials(context.Context) (map[string]string, []string, error) {
	return map[string]string{"DIGITALOCEAN_TOKEN": s.token}, []string{s.token}, nil
}

// ask makes one call under the deadline. Purpose completes "could not ...".
func ask[T any](ctx context.Context, s *session, purpose string, call func(context.Context) (T, *godo.Response, error)) (T, error) {
	bounded, cancel := context.WithTimeout(ctx, cloud.Deadline)
	defer cancel()
	answer, _, err := call(bounded)
	if err != nil {
		err = s.explain(purpose, cmp.Or(bounded.Err(), err))
	}
	return answer, err
}

// send is ask for the calls where godo's own types drop or refuse something that is needed.
func send[T any](ctx context.Context, s *session, purpose, method, path string, body any) (T, error) {
	return ask(ctx, s, purpose, func(ctx context.Context) (answer T, _ *godo.Response, _ error) {
		request, err := s.client.NewRequest(ctx, method, path, body)
		if err != nil {
			return answer, nil, err
		}
		response, err := s.client.Do(ctx, request, &answer)
		return answer, response, err
	})
}

// list reads every page of a collection.
func list[T any](ctx context.Context, s *session, purpose, path string, items func(page) []T) ([]T, error) {
	const mostPages = 1000
	var all []T
	for number := 1; number <= mostPages; number++ {
		answer, err := send[page](ctx, s, purpose, http.MethodGet, fmt.Sprintf("%s?per_page=200&page=%d", path, number), nil)
		if err != nil {
			return nil, err
		}
		all = append(all, items(answer)...)
		if answer.Links.IsLastPage() {
			return all, nil
		}
	}
	return nil, fault.New(fault.Unchecked, "could not %s: DigitalOcean's list goes on past %d pages", purpose, mostPages)
}

// page is one page of any collection.
type page struct {
	Clusters []*cluster  `json:"kubernetes_clusters"`
	VPCs     []*godo.VPC `json:"vpcs"`
	Sizes    []godo.Size `json:"sizes"`
	Links    godo.Links  `json:"links"`
}

// apiError is an answer other than success.
type apiError struct {
	status  int
	message string
}

func (e *apiError) Error() string {
	return fmt.Sprintf("DigitalOcean answered %d: %s", e.status, e.message)
}

func (e *apiError) Is(target error) bool {
	return target == cloud.ErrDenied && e.status == http.StatusForbidden
}

func statusOf(err error) int {
	if refused, ok := errors.AsType[*apiError](err); ok {
		return refused.status
	}
	return 0
}

func (s *session) explain(purpose string, err error) error {
	code, remedy := fault.Unchecked, "Try again; https://status.digitalocean.com lists outages."
	if answer, ok := errors.AsType[*godo.ErrorResponse](err); ok {
		status := answer.Response.StatusCode
		message := strings.Join(strings.Fields(strings.ReplaceAll(answer.Message, s.token, "***")), " ")
		err = &apiError{status, fmt.Sprintf("%.300s", cmp.Or(message, http.StatusText(status)))}
		switch {
		case status == http.StatusUnauthorized:
			remedy = fmt.Sprintf("The token in %s is wrong, expired or revoked. %s", s.origin, loginHelp)
		case status == http.StatusForbidden:
			remedy = fmt.Sprintf("Check the scopes of the token in %s against docs/digitalocean.md.", s.origin)
		case status == http.StatusTooManyRequests:
			remedy = "The token is over its rate limit. Wait a minute and try again."
		case status < http.StatusInternalServerError && status != http.StatusNotFound:
			code, remedy = fault.Failed, ""
		case status == http.StatusNotFound:
			remedy = ""
		}
	} else if errors.Is(err, context.Canceled) {
		return err
	} else if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("DigitalOcean did not answer in time")
	}
	return fault.New(code, "could not %s: %w", purpose, err).Fix("%s", remedy)
}
