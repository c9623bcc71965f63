package s3

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

const scheme = "s3://"

// Place is where in S3 a set of files lies.
type Place struct {
	Bucket string
	Prefix string // empty, or ending in a slash
}

// IsURL tells what is meant as an s3:// address from the path of a directory.
func IsURL(s string) bool { return strings.HasPrefix(strings.ToLower(strings.TrimSpace(s)), "s3:") }

// ParsePlace reads s3://BUCKET or s3://BUCKET/PREFIX. As in Amazon's tools, nothing
// in it is escaped.
func ParsePlace(s string) (Place, error) {
	s = strings.TrimSpace(s)
	if len(s) < len(scheme) || !strings.EqualFold(s[:len(scheme)], scheme) {
		return Place{}, fmt.Errorf("%q is not of the form s3://BUCKET/PREFIX", s)
	}
	bucket, prefix, _ := strings.Cut(strings.TrimRight(s[len(scheme):], "/"), "/")
	if err := s3utils.CheckValidBucketName(bucket); err != nil || strings.Contains(bucket, ":") {
		return Place{}, fmt.Errorf("%q does not start with a bucket's name; a store's address goes in AWS_ENDPOINT_URL", s)
	}
	if prefix == "" {
		return Place{Bucket: bucket}, nil
	}
	if slices.ContainsFunc(strings.Split(prefix, "/"), func(part string) bool {
		return part == "" || part == "." || part == ".." || part != strings.TrimSpace(part)
	}) {
		return Place{}, fmt.Errorf(`%q has a part that is empty, "." or "..", or starts or ends with a space`, s)
	}
	return Place{bucket, prefix + "/"}, nil
}

func (p Place) String() string { return strings.TrimSuffix(scheme+p.Bucket+"/"+p.Prefix, "/") }

// Options say how to reach a store.
type Options struct {
	// Endpoint is an http:// or https:// URL. Empty means Amazon S3.
	Endpoint string
	// Region is asked of the store if it is empty.
	Region      string
	Credentials *credentials.Credentials
	// Patience is how long a failing request is repeated (default 8 s). One attempt
	// may take half of it, and more if it moves many bytes.
	Patience time.Duration
	// ReadOnly promises that nothing will be written, so Open does not try it.
	ReadOnly bool
}

// FromEnvironment reads the AWS_* variables. Credentials come from the first that has
// them: the variables, the shared files, then the role of the pod, task or instance.
func FromEnvironment() Options {
	get := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
	return Options{
		Endpoint: cmp.Or(get("AWS_ENDPOINT_URL_S3"), get("AWS_ENDPOINT_URL")),
		Region:   cmp.Or(get("AWS_REGION"), get("AWS_DEFAULT_REGION")),
		Credentials: credentials.NewChainCredentials([]credentials.Provider{
			&credentials.EnvAWS{},
			&profile{},
			&credentials.IAM{Client: &http.Client{Timeout: 3 * time.Second, Transport: http.DefaultTransport}},
		}),
	}
}

// profile keeps credentials that name no expiry for a minute. The library would read
// the shared files again for every request.
type profile struct{ credentials.FileAWSCredentials }

func (p *profile) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	value, err := p.FileAWSCredentials.RetrieveWithCredContext(cc)
	if err == nil && value.Expiration.IsZero() {
		p.SetExpiration(time.Now().Add(time.Minute), 0)
	}
	return value, err
}

func (o Options) patience() time.Duration { return cmp.Or(o.Patience, 8*time.Second) }

func (o Options) connect() (*minio.Core, *http.Transport, error) {
	endpoint, err := url.Parse(cmp.Or(o.Endpoint, "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.Host == "" || endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" {
		return nil, nil, errors.New("AWS_ENDPOINT_URL must be http://HOST[:PORT] or https://HOST[:PORT], with nothing more")
	}
	switch found, err := o.Credentials.GetWithContext(nil); {
	case err != nil:
		return nil, nil, fmt.Errorf("credentials: %w", err)
	case found.AccessKeyID == "" || found.SecretAccessKey == "":
		return nil, nil, errors.New("no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give the machine a role")
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, nil, err
	}
	transport.MaxIdleConnsPerHost = 64
	client, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds: o.Credentials, Secure: secure, Region: o.Region, Transport: transport,
		MaxRetries: 1, // its own retries know neither our deadlines nor our conditions
	})
	return client, transport, err
}
