package s3

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
	"github.com/minio/minio-go/v7/pkg/signer"
	"github.com/valyala/fasthttp"
)

const (
	// maxDirect is the largest file that is put directly.
	maxDirect = 1 << 20
	// directBuffer lets the usual log segment leave in one write.
	directBuffer = 128 << 10
	// directIdle is less than stores keep an idle connection, whose end would go unseen.
	directIdle = 4 * time.Second
)

// direct makes the first attempt at a small put, which every group commit waits for.
// It runs on the caller's goroutine, where net/http would wake two others, and leaves
// a failure for the library to repeat and explain.
type direct struct {
	client      *fasthttp.HostClient
	credentials *credentials.Credentials
	region      string
	base        url.URL // of a file with an empty name
}

// newDirect learns from the library how the bucket is addressed. It returns nil if
// requests have to pass a proxy.
func (b *Bucket) newDirect(creds *credentials.Credentials) (*direct, error) {
	const example = "x"
	region, err := b.client.GetBucketLocation(b.closed, b.place.Bucket) // known since the probe
	if err != nil {
		return nil, err
	}
	u, err := b.client.PresignedPutObject(b.closed, b.place.Bucket, b.key(example), time.Second)
	if err != nil {
		return nil, err
	}
	if proxy, err := b.transport.Proxy(&http.Request{URL: u}); proxy != nil || err != nil {
		return nil, err
	}
	secure := u.Scheme == "https"
	client := &fasthttp.HostClient{
		Addr: fasthttp.AddMissingPort(u.Host, secure), IsTLS: secure,
		DialTimeout: func(address string, timeout time.Duration) (net.Conn, error) {
			return net.DialTimeout("tcp", address, timeout)
		},
		MaxIdemponentCallAttempts: 1, MaxIdleConnDuration: directIdle,
		WriteBufferSize: directBuffer, DisablePathNormalizing: true, NoDefaultUserAgentHeader: true,
	}
	if secure {
		client.TLSConfig = &tls.Config{RootCAs: b.transport.TLSClientConfig.RootCAs}
	}
	return &direct{client, creds, region, url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.TrimSuffix(u.Path, example)}}, nil
}

// takes leaves the renewal of credentials to the library too. d may be nil.
func (d *direct) takes(data []byte) bool {
	return d != nil && len(data) <= maxDirect && !d.credentials.IsExpired()
}

// put does not keep data.
func (d *direct) put(try *attempt, name, tag string, data []byte) error {
	try.moves(int64(len(data)))
	key, err := d.credentials.GetWithContext(nil)
	if err != nil || try.Err() != nil {
		return cmp.Or(err, try.Err())
	}
	target := d.base
	target.Path += name
	signed := signer.SignV4(http.Request{Method: http.MethodPut, URL: &target, Header: http.Header{
		"If-None-Match": {"*"}, "X-Amz-Content-Sha256": {"UNSIGNED-PAYLOAD"}, tagHeader: {tag}, checksumHeader: {checksum(data)},
	}}, key.AccessKeyID, key.SecretAccessKey, key.SessionToken, d.region)

	request, response := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(request)
	defer fasthttp.ReleaseResponse(response)
	request.Header.SetMethod(http.MethodPut)
	request.SetRequestURI(target.Scheme + "://" + target.Host + s3utils.EncodePath(target.Path))
	for header, values := range signed.Header {
		request.Header.Set(header, values[0])
	}
	request.SetBodyRaw(data)
	if err := d.client.DoTimeout(request, response, try.limit); err != nil {
		return err
	}
	switch status := response.StatusCode(); status {
	case http.StatusOK:
		return nil
	case http.StatusPreconditionFailed:
		return errCondition
	default:
		return fmt.Errorf("the store answered with status %d", status)
	}
}
