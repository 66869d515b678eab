package aws

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/kfctl/kfctl/internal/poll"
)

// queryAPI is a service that speaks AWS's Query protocol. kfctl needs a few calls of each, and their SDK packages
// would cost minutes of compiling, so it sends them through the SDK's signer, HTTP client and retryer.
type queryAPI struct {
	s                            *session
	region, name, sdkID, version string
}

func (s *session) ec2(region string) queryAPI { return queryAPI{s, region, "ec2", "EC2", "2016-11-15"} }

func (s *session) iam(region string) queryAPI {
	return queryAPI{s, partitionOf(region).home, "iam", "IAM", "2010-05-08"}
}

func (s *session) classicELB(region string) queryAPI {
	return queryAPI{s, region, "elasticloadbalancing", "Elastic Load Balancing", "2012-06-01"}
}

func (s *session) elbV2(region string) queryAPI {
	return queryAPI{s, region, "elasticloadbalancing", "Elastic Load Balancing v2", "2015-12-01"}
}

// endpoint follows the SDK's order: the service's own variable, AWS_ENDPOINT_URL, the profile, and then AWS itself.
func (q queryAPI) endpoint(ctx context.Context) (string, error) {
	type endpointSource interface {
		GetServiceBaseEndpoint(ctx context.Context, sdkID string) (string, bool, error)
		GetIgnoreConfiguredEndpoints(ctx context.Context) (ignore, found bool, err error)
	}
	var configured string
	ignored := false
	for _, candidate := range q.s.config.ConfigSources {
		if source, ok := candidate.(endpointSource); ok {
			own, _, _ := source.GetServiceBaseEndpoint(ctx, q.sdkID)
			ignore, _, _ := source.GetIgnoreConfiguredEndpoints(ctx)
			configured, ignored = cmp.Or(configured, own, os.Getenv("AWS_ENDPOINT_URL")), ignored || ignore
		}
	}
	if configured = cmp.Or(configured, aws.ToString(q.s.config.BaseEndpoint)); configured != "" && !ignored {
		return configured, nil
	}
	if q.name == "iam" {
		return "https://" + partitionOf(q.region).iamHost, nil
	}
	// Regional hosts differ from STS's only in their first word.
	fips := sts.NewFromConfig(q.s.config).Options().EndpointOptions.UseFIPSEndpoint == aws.FIPSEndpointStateEnabled
	resolved, err := sts.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, sts.EndpointParameters{Region: &q.region, UseFIPS: &fips})
	return "https://" + q.name + strings.TrimPrefix(resolved.URI.Host, "sts"), err
}

// do calls an action, and decodes the answer into a struct unless that is nil.
func (q queryAPI) do(ctx context.Context, action string, params url.Values, into any) error {
	form := url.Values{"Action": {action}, "Version": {q.version}}
	maps.Copy(form, params)
	return q.s.call(ctx, q.region, q.name+":"+action, func(ctx context.Context) error {
		retryer := q.s.config.Retryer()
		for attempt := 1; ; attempt++ {
			err := q.send(ctx, form.Encode(), into)
			if err == nil || attempt >= retryer.MaxAttempts() || !retryer.IsErrorRetryable(err) {
				return err
			}
			delay, _ := retryer.RetryDelay(attempt, err)
			if err := poll.Sleep(ctx, delay); err != nil {
				return err
			}
		}
	})
}

func (q queryAPI) send(ctx context.Context, form string, into any) error {
	endpoint, err := q.endpoint(ctx)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, strings.NewReader(form))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	credentials, err := q.s.credentials(ctx)
	if err != nil {
		return err
	}
	digest := sha256.Sum256([]byte(form))
	if err := v4.NewSigner().SignHTTP(ctx, credentials, request, hex.EncodeToString(digest[:]), q.name, q.region, time.Now()); err != nil {
		return err
	}
	response, err := q.s.config.HTTPClient.Do(request)
	if err != nil {
		return &smithyhttp.RequestSendError{Err: err}
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return &smithyhttp.RequestSendError{Err: err}
	case response.StatusCode != http.StatusOK:
		return &smithyhttp.ResponseError{Response: &smithyhttp.Response{Response: response}, Err: queryError(response.Status, body)}
	case into == nil:
		return nil
	}
	return xml.Unmarshal(body, into)
}

func queryError(status string, body []byte) error {
	var answer struct {
		EC2   smithy.GenericAPIError `xml:"Errors>Error"`
		Other smithy.GenericAPIError `xml:"Error"`
	}
	_ = xml.Unmarshal(body, &answer) // a proxy's page has no code, and the status stands in for it
	return new(cmp.Or(answer.EC2, answer.Other, smithy.GenericAPIError{Code: status, Message: "no reason given"}))
}

// describe reads every page of an EC2 list.
func describe[T any](ctx context.Context, ec2 queryAPI, action string, params url.Values, filters ...filter) ([]T, error) {
	form := url.Values{}
	maps.Copy(form, params)
	for i, f := range filters {
		form.Set(fmt.Sprintf("Filter.%d.Name", i+1), f[0])
		for j, value := range f[1:] {
			form.Set(fmt.Sprintf("Filter.%d.Value.%d", i+1, j+1), value)
		}
	}
	var all []T
	for {
		var page struct {
			Next string `xml:"nextToken"`
			// Each action has its own name for the one element that holds the items.
			Set struct {
				Items []T `xml:"item"`
			} `xml:",any"`
		}
		if err := ec2.do(ctx, action, form, &page); err != nil {
			return nil, err
		}
		if all = append(all, page.Set.Items...); page.Next == "" {
			return all, nil
		}
		form.Set("NextToken", page.Next)
	}
}

// filter is a name, then the values of which one must match.
type filter []string

// tagSet is EC2's list of tags.
type tagSet []struct {
	Key   string `xml:"key"`
	Value string `xml:"value"`
}

func (tags tagSet) get(key string) string {
	for _, tag := range tags {
		if tag.Key == key {
			return tag.Value
		}
	}
	return ""
}

// memberTags is the list of tags of IAM and of load balancers.
type memberTags []struct{ Key, Value string }

func (tags memberTags) get(key string) string { return tagSet(tags).get(key) }
