// Package s3test runs a real MinIO on loopback for tests, and proxies that make it
// misbehave. Its clients have their own credentials, and reach nothing else.
package s3test

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/storage/s3"
)

// What a server is started with.
const (
	Bucket    = "halite"
	Region    = "us-east-1"
	AccessKey = "halite-test"
	SecretKey = "halite-test-secret"
)

// Endpoint is the URL of a server or a proxy.
type Endpoint string

// Start runs MinIO with an empty Bucket until the test ends. If there is none on PATH
// it skips the test or, with CI=true, fails it.
func Start(t testing.TB) Endpoint {
	t.Helper()
	if _, err := exec.LookPath("minio"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("minio is not on PATH; install it to run this test")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address, dir := listener.Addr().String(), t.TempDir()
	require.NoError(t, listener.Close())

	var output strings.Builder
	cmd := exec.Command("minio", "server", "--quiet", "--address", address, filepath.Join(dir, "data"))
	cmd.Env = []string{
		"HOME=" + dir, "MINIO_ROOT_USER=" + AccessKey, "MINIO_ROOT_PASSWORD=" + SecretKey,
		"MINIO_BROWSER=off", "MINIO_UPDATE=off", "MINIO_CI_CD=on", "MINIO_SCANNER_SPEED=slowest",
	}
	cmd.Stdout, cmd.Stderr = &output, &output
	dieWithParent(cmd)
	require.NoError(t, cmd.Start())
	running, exited := context.WithCancel(context.Background())
	go func() { _ = cmd.Wait(); exited() }()
	stop := func() { _ = cmd.Process.Kill(); <-running.Done() }
	t.Cleanup(stop)

	endpoint := Endpoint("http://" + address)
	client := endpoint.Client(t)
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
		err := client.MakeBucket(running, Bucket, minio.MakeBucketOptions{})
		if err == nil {
			return endpoint
		}
		if running.Err() != nil || time.Now().After(deadline) {
			stop()
			t.Fatalf("minio did not start: %v\n%s", err, &output)
		}
	}
}

// URL returns the s3:// address of a prefix of Bucket.
func URL(prefix string) string { return "s3://" + Bucket + "/" + prefix }

// Env returns the variables with which a program reaches the endpoint.
func (e Endpoint) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + string(e), "AWS_ENDPOINT_URL_S3=", "AWS_REGION=" + Region,
		"AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey, "AWS_SESSION_TOKEN=",
	}
}

// Setenv sets Env in this process until the test ends.
func (e Endpoint) Setenv(t testing.TB) {
	for _, variable := range e.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

// Options returns what s3.Open needs to reach the endpoint.
func (e Endpoint) Options() s3.Options {
	return s3.Options{Endpoint: string(e), Region: Region, Credentials: credentials.NewStaticV4(AccessKey, SecretKey, "")}
}

// Open opens a prefix of Bucket until the test ends, with patience for a loaded machine.
func (e Endpoint) Open(t testing.TB, prefix string) *s3.Bucket {
	t.Helper()
	options := e.Options()
	options.Patience = time.Minute
	b, err := s3.Open(t.Context(), s3.Place{Bucket: Bucket, Prefix: prefix + "/"}, options)
	require.NoError(t, err)
	t.Cleanup(func() { _ = b.Close() })
	return b
}

// Client returns a plain client, with which a test can damage or replace objects.
func (e Endpoint) Client(t testing.TB) *minio.Client {
	t.Helper()
	client, err := minio.New(strings.TrimPrefix(string(e), "http://"), &minio.Options{Creds: e.Options().Credentials, Region: Region, MaxRetries: 1})
	require.NoError(t, err)
	return client
}
