package datadir

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/colstore/storage/cached"
	"github.com/halitedb/halite/colstore/storage/encrypted"
	"github.com/halitedb/halite/colstore/storage/s3"
	"github.com/halitedb/halite/colstore/storage/segmented"
)

const (
	// defaultCacheBytes bounds a node's cache unless it is told otherwise.
	defaultCacheBytes = 10 << 30
	// scratchBytes bounds the cache through which a command reads ahead.
	scratchBytes = 64 << 20
)

// ClusterOptions name the files of a cluster. The AWS_* variables say how to reach them.
type ClusterOptions struct {
	URL        string // s3://BUCKET/PREFIX
	CacheDir   string
	CacheBytes int64 // 0 means defaultCacheBytes
	KeyFile    KeyFile
}

// Bucket is a prefix of a bucket, seen through a cache, and its keys if it has any.
type Bucket struct {
	storage.Storage
	logs   *segmented.Storage
	cache  *cached.Storage
	remote *s3.Bucket
}

// OpenCluster opens a node's storage, which may serve one run after another. It
// refuses a missing bucket, bad credentials, a store that ignores conditional puts, keys
// that are not the cluster's, and a cache directory that holds a database.
func OpenCluster(ctx context.Context, o ClusterOptions) (*Bucket, error) {
	if err := checkPath(o.CacheDir); err != nil {
		return nil, err
	}
	return openBucket(ctx, o, false, encrypted.OpenShared)
}

type keyOpener func(storage.Storage, *encrypted.Keys) (storage.Storage, error)

func connect(ctx context.Context, url string, readOnly bool) (*s3.Bucket, error) {
	place, err := s3.ParsePlace(url)
	if err != nil {
		return nil, err
	}
	options := s3.FromEnvironment()
	options.ReadOnly = readOnly
	return s3.Open(ctx, place, options)
}

func openBucket(ctx context.Context, o ClusterOptions, readOnly bool, withKeys keyOpener) (*Bucket, error) {
	keys, err := o.KeyFile.read()
	if err != nil {
		return nil, err
	}
	b := new(Bucket)
	if b.remote, err = connect(ctx, o.URL, readOnly); err != nil {
		return nil, err
	}
	b.cache, err = cached.Open(b.remote, cached.Options{
		Dir: o.CacheDir, MaxBytes: cmp.Or(o.CacheBytes, defaultCacheBytes), Origin: b.remote.String(), Suffixes: []string{".cells", ".tracks"},
	})
	if err != nil {
		return nil, errors.Join(err, b.remote.Close())
	}
	b.logs = segmented.Wrap(b.cache)
	if b.Storage, err = withKeys(b.logs, keys); err != nil {
		return nil, errors.Join(advise(o.URL, err), b.Close())
	}
	return b, nil
}

// openForCommand gives a bucket a cache that leaves nothing behind, even if the command
// is killed: its directory is removed at once, and its open file lives on.
func openForCommand(ctx context.Context, url string, keyFile KeyFile, readOnly bool, withKeys keyOpener) (Place, error) {
	scratch, err := os.MkdirTemp("", "halite-cache-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	return asPlace(openBucket(ctx, ClusterOptions{url, scratch, scratchBytes, keyFile}, readOnly, withKeys))
}

// Seal ends a log, as colstore.Sharing needs.
func (b *Bucket) Seal(log string) (written bool, err error) { return b.logs.Seal(log) }

// Usage counts the requests to the bucket.
func (b *Bucket) Usage() []s3.Usage { return b.remote.Usage() }

// CacheStats describes the cache.
func (b *Bucket) CacheStats() cached.Stats { return b.cache.Stats() }

// Close ends the requests that are under way, and releases the cache's directory.
func (b *Bucket) Close() error { return errors.Join(b.remote.Close(), b.cache.Close()) }
