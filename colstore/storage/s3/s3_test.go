package s3_test

import (
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/colstore/storage/s3"
	"github.com/halitedb/halite/colstore/storage/s3/s3test"
	"github.com/halitedb/halite/colstore/storage/segmented"
)

func TestOnMinIO(t *testing.T) {
	server := s3test.Start(t)
	for name, test := range map[string]func(*testing.T, *s3test.Proxy, *s3.Bucket){
		"a small put is one request":      testOneRequest,
		"one of many racing puts wins":    testRacingPuts,
		"passing failures are retried":    testRetries,
		"a lost reply is settled":         testLostReplies,
		"a large file goes in parts":      testParts,
		"listings and deletes are paged":  testPages,
		"a replaced file is not mixed in": testReplacedFile,
		"unfit stores are refused":        testRefusals,
		"the environment is read":         testEnvironment,
	} {
		t.Run(name, func(t *testing.T) {
			proxy := server.Proxy(t)
			test(t, proxy, proxy.Open(t, name))
		})
	}
}

// first applies a fault to the first n requests of a method.
func first(n int64, method string, fault s3test.Fault) func(*http.Request) s3test.Fault {
	var seen atomic.Int64
	return func(r *http.Request) s3test.Fault {
		if r.Method == method && seen.Add(1) <= n {
			return fault
		}
		return s3test.Fault{}
	}
}

func usage(b *s3.Bucket, kind string) (found s3.Usage) {
	for _, u := range b.Usage() {
		if u.Kind == kind {
			found = u
		}
	}
	return found
}

func requireHolds(t *testing.T, b *s3.Bucket, name string, want []byte) {
	got, err := b.ReadFile(name)
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, got), "%s holds %.20q", name, got)
}

func testOneRequest(t *testing.T, proxy *s3test.Proxy, _ *s3.Bucket) {
	target, err := url.Parse(string(proxy.Endpoint))
	require.NoError(t, err)
	secure := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(target))
	defer secure.Close()
	authority := filepath.Join(t.TempDir(), "authority.pem")
	require.NoError(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600))
	_, err = s3.Open(t.Context(), s3.Place{Bucket: s3test.Bucket}, s3test.Endpoint(secure.URL).Options())
	require.ErrorContains(t, err, "certificate")
	t.Setenv("SSL_CERT_FILE", authority)

	for i, endpoint := range []s3test.Endpoint{proxy.Endpoint, s3test.Endpoint(secure.URL)} {
		b := endpoint.Open(t, fmt.Sprint("a b+c/é%20?#", i))
		before := usage(b, "put")
		require.NoError(t, storage.WriteFile(b, "a", []byte("content")))
		require.Equal(t, before.Requests+1, usage(b, "put").Requests)
		requireHolds(t, b, "a", []byte("content"))
	}
}

func testRacingPuts(t *testing.T, _ *s3test.Proxy, b *s3.Bucket) {
	for round := range 10 {
		var wins atomic.Int64
		var racers errgroup.Group
		for range 6 {
			racers.Go(func() error {
				err := storage.WriteFile(b, fmt.Sprint(round), []byte("the same bytes"))
				if err == nil {
					wins.Add(1)
				} else if !errors.Is(err, fs.ErrExist) {
					return err
				}
				return nil
			})
		}
		require.NoError(t, racers.Wait())
		require.EqualValues(t, 1, wins.Load())
	}
}

func testRetries(t *testing.T, proxy *s3test.Proxy, b *s3.Bucket) {
	content := []byte("content")
	for i, fault := range []s3test.Fault{{Status: http.StatusConflict}, {Status: http.StatusServiceUnavailable}, {Status: http.StatusTooManyRequests}, {Garble: true}} {
		before := usage(b, "put")
		proxy.SetFunc(first(1, http.MethodPut, fault))
		require.NoError(t, storage.WriteFile(b, fmt.Sprint(i), content))
		after := usage(b, "put")
		require.Equal(t, []int64{2, 1, 7}, []int64{after.Requests - before.Requests, after.Failures - before.Failures, after.Bytes - before.Bytes}, "%+v", fault)
		requireHolds(t, b, fmt.Sprint(i), content)
	}
	proxy.SetFunc(first(2, http.MethodGet, s3test.Fault{DropReply: true}))
	requireHolds(t, b, "0", content)
	proxy.SetFunc(first(2, http.MethodPut, s3test.Fault{Status: http.StatusForbidden}))
	require.ErrorContains(t, storage.WriteFile(b, "denied", content), "Access Denied")
}

func testLostReplies(t *testing.T, proxy *s3test.Proxy, b *s3.Bucket) {
	proxy.SetFunc(first(100, http.MethodPut, s3test.Fault{DropReply: true}))
	require.NoError(t, storage.WriteFile(b, "a", []byte("same")))
	require.ErrorIs(t, storage.WriteFile(b, "a", []byte("same")), fs.ErrExist)

	// The first put lands late: the look misses it, and the second put meets it.
	drop, miss := first(1, http.MethodPut, s3test.Fault{DropReply: true}), first(1, http.MethodHead, s3test.Fault{Status: http.StatusNotFound})
	proxy.SetFunc(func(r *http.Request) s3test.Fault {
		return s3test.Fault{DropReply: drop(r).DropReply, Status: miss(r).Status}
	})
	require.NoError(t, storage.WriteFile(b, "b", []byte("mine")))
}

func testParts(t *testing.T, proxy *s3test.Proxy, b *s3.Bucket) {
	content := make([]byte, 8<<20+1000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	garble := first(1, http.MethodPut, s3test.Fault{Garble: true})
	proxy.SetFunc(func(r *http.Request) s3test.Fault {
		return s3test.Fault{Garble: garble(r).Garble, DropReply: r.Method == http.MethodPost && r.URL.Query().Has("uploadId")}
	})
	require.NoError(t, storage.WriteFile(b, "large", content))
	requireHolds(t, b, "large", content)
	proxy.Set(s3test.Fault{})
	require.ErrorIs(t, storage.WriteFile(b, "large", content), fs.ErrExist)
	place, err := s3.ParsePlace(b.String())
	require.NoError(t, err)
	for upload := range proxy.Client(t).ListIncompleteUploads(t.Context(), place.Bucket, place.Prefix+"large", true) {
		t.Errorf("an upload was left: %+v", upload)
	}
}

func testPages(t *testing.T, proxy *s3test.Proxy, b *s3.Bucket) {
	var names []string
	var puts errgroup.Group
	puts.SetLimit(16)
	for i := range 1005 {
		name := fmt.Sprintf("%04d", i)
		names = append(names, name)
		puts.Go(func() error { return storage.WriteFile(b, name, nil) })
	}
	require.NoError(t, errors.Join(puts.Wait(), storage.WriteFile(b, "0500/deeper", nil), storage.WriteFile(b, "0998/deeper", nil)))
	failSecondPage := first(1, http.MethodGet, s3test.Fault{Status: http.StatusInternalServerError})
	proxy.SetFunc(func(r *http.Request) s3test.Fault {
		if r.URL.Query().Has("start-after") {
			return failSecondPage(r)
		}
		return s3test.Fault{}
	})
	listed, err := b.List()
	require.NoError(t, err)
	require.Equal(t, names, listed)
	require.EqualValues(t, 1, usage(b, "list").Failures)

	require.NoError(t, b.DeleteAll(append(names[1:], "never there")))
	listed, err = b.List()
	require.NoError(t, err)
	require.Equal(t, names[:1], listed)
}

func testReplacedFile(t *testing.T, _ *s3test.Proxy, b *s3.Bucket) {
	require.NoError(t, storage.WriteFile(b, "a", []byte("old")))
	old, err := b.Open("a")
	require.NoError(t, err)
	require.NoError(t, b.Delete("a"))
	_, err = old.ReadAt(make([]byte, 1), 0)
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.NoError(t, storage.WriteFile(b, "a", []byte("new")))
	_, err = old.ReadAt(make([]byte, 1), 0)
	require.Error(t, err)
	replaced, err := b.Open("a")
	require.NoError(t, err)
	require.NotEqual(t, old.(storage.Versioned).Version(), replaced.(storage.Versioned).Version())
}

func testRefusals(t *testing.T, proxy *s3test.Proxy, _ *s3.Bucket) {
	open := func(bucket string, credentials *credentials.Credentials) error {
		options := proxy.Options()
		options.Credentials, options.Patience = credentials, time.Minute
		_, err := s3.Open(t.Context(), s3.Place{Bucket: bucket}, options)
		return err
	}
	good := proxy.Options().Credentials
	require.ErrorContains(t, open("missing", good), "the bucket does not exist")
	require.ErrorContains(t, open(s3test.Bucket, credentials.NewStaticV4("nobody", s3test.SecretKey, "")), "refused the credentials")
	require.ErrorContains(t, open(s3test.Bucket, credentials.NewStaticV4(s3test.AccessKey, "mistyped", "")), "refused the credentials")
	require.ErrorContains(t, open(s3test.Bucket, credentials.NewStaticV4("", "", "")), "no credentials")
	proxy.Set(s3test.Fault{IgnoreConditions: true})
	require.ErrorIs(t, open(s3test.Bucket, good), s3.ErrUnconditional)
	proxy.SetFunc(first(100, http.MethodPost, s3test.Fault{IgnoreConditions: true}))
	require.ErrorIs(t, open(s3test.Bucket, good), s3.ErrUnconditional, "on uploads in parts alone")
}

func testEnvironment(t *testing.T, proxy *s3test.Proxy, _ *s3.Bucket) {
	// Should the profile not be found, the chain ends here and not at a metadata address.
	noRole := httptest.NewServer(http.NotFoundHandler())
	defer noRole.Close()
	profiles := filepath.Join(t.TempDir(), "credentials")
	require.NoError(t, os.WriteFile(profiles, fmt.Appendf(nil, "[db]\r\naws_access_key_id = %s\r\naws_secret_access_key = %s\r\n", s3test.AccessKey, s3test.SecretKey), 0o600))
	proxy.Setenv(t)
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "AWS_ACCESS_KEY": "", "AWS_SECRET_KEY": "",
		"AWS_SHARED_CREDENTIALS_FILE": profiles, "AWS_CONFIG_FILE": profiles, "AWS_PROFILE": "db",
		"AWS_WEB_IDENTITY_TOKEN_FILE": "", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "", "AWS_CONTAINER_CREDENTIALS_FULL_URI": noRole.URL,
	} {
		t.Setenv(name, value)
	}
	b, err := s3.Open(t.Context(), s3.Place{Bucket: s3test.Bucket}, s3.FromEnvironment())
	require.NoError(t, err)
	defer b.Close()
	require.NoError(t, os.Remove(profiles))
	_, err = b.ListPrefix("none")
	require.NoError(t, err, "the profile is read once, not for each request")
}

func TestAStoreThatIsAwayGivesAnError(t *testing.T) {
	gone := httptest.NewServer(nil)
	gone.Close()
	for _, fault := range []s3test.Fault{{}, {Delay: time.Hour}, {Status: http.StatusServiceUnavailable}} {
		proxy := s3test.Endpoint(gone.URL).Proxy(t)
		proxy.Set(fault)
		options := proxy.Options()
		options.Patience = 100 * time.Millisecond
		_, err := s3.Open(t.Context(), s3.Place{Bucket: s3test.Bucket}, options)
		require.ErrorIs(t, err, storage.ErrUnavailable, "%+v", fault)
	}
}

func TestParsePlace(t *testing.T) {
	for text, want := range map[string]s3.Place{
		"s3://db1":            {Bucket: "db1"},
		"s3://db1/":           {Bucket: "db1"},
		" S3://db1/a/b%20/\r": {Bucket: "db1", Prefix: "a/b%20/"}, //nolint:gocritic // the spaces are the case
	} {
		got, err := s3.ParsePlace(text)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	for _, text := range []string{"", "db1/a", "s3:/db1", "s3://", "s3:///a", "s3://localhost:9000/db1", "s3://db1//a", "s3://db1/a/../b"} {
		_, err := s3.ParsePlace(text)
		require.Error(t, err, text)
	}
}

func FuzzParsePlace(f *testing.F) {
	f.Add("s3://db1/a/b")
	f.Fuzz(func(t *testing.T, text string) {
		if place, err := s3.ParsePlace(text); err == nil {
			again, err := s3.ParsePlace(place.String())
			require.NoError(t, err)
			require.Equal(t, place, again)
		}
	})
}

// BenchmarkLogSync reports the client's CPU time, which the server's is no part of.
func BenchmarkLogSync(b *testing.B) {
	log, err := segmented.Wrap(s3test.Start(b).Open(b, "bench")).CreateLog("1.log")
	require.NoError(b, err)
	cpu := func() int64 {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	record, before := []byte(strings.Repeat("x", 32<<10)), cpu()
	b.ReportAllocs()
	for b.Loop() {
		_, err := log.Write(record)
		require.NoError(b, errors.Join(err, log.Sync()))
	}
	b.ReportMetric(float64(cpu()-before)/float64(b.N), "cpu-ns/op")
}
