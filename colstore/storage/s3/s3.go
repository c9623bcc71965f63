// Package s3 is a storage.Storage under a prefix of a bucket, on Amazon S3 or any
// store with its protocol and conditional puts. See docs/formats/bucket.md.
//
// Invariants:
//   - Every put is conditional on the name being free, and carries a checksum.
//   - Every put carries a random tag, by which its writer knows it after a lost reply.
//     So Commit fails with fs.ErrExist only if the file is surely another's.
//   - Every request has a deadline, and is repeated for a bounded time.
//   - A listing is whole or an error, and leaves out deeper prefixes.
//
// Objects cannot grow: package segmented adds logs.
package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/halitedb/halite/colstore/storage"
)

// pageSize is the most keys that S3 lists, or deletes, in one request.
const pageSize = 1000

// Bucket holds the files under one prefix.
type Bucket struct {
	place     Place
	client    *minio.Core
	transport *http.Transport
	direct    *direct // or nil
	patience  time.Duration
	counters  [len(kindNames)]counters

	closed context.Context
	close  context.CancelFunc
}

// Open connects, and checks that the bucket is there and can be read. Unless
// o.ReadOnly, it also checks that it can be written, and honours conditional puts.
func Open(ctx context.Context, place Place, o Options) (*Bucket, error) {
	b := &Bucket{place: place, patience: o.patience()}
	var err error
	if b.client, b.transport, err = o.connect(); err != nil {
		return nil, fmt.Errorf("%s: %w", place, err)
	}
	b.closed, b.close = context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, b.close)()
	if err = b.probe(o.ReadOnly); err == nil {
		b.direct, err = b.newDirect(o.Credentials)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s at %s: %w", place, b.client.EndpointURL(), err), b.Close())
	}
	return b, nil
}

// Close fails later requests, and those under way but for small puts, which time out.
func (b *Bucket) Close() error {
	b.close()
	b.transport.CloseIdleConnections()
	if b.direct != nil {
		b.direct.client.CloseIdleConnections()
	}
	return nil
}

func (b *Bucket) String() string { return b.place.String() }

func (b *Bucket) key(name string) string { return b.place.Prefix + name }

// CreateLog implements storage.Storage by failing.
func (b *Bucket) CreateLog(name string) (storage.Log, error) {
	return nil, &fs.PathError{Op: "create log", Path: name, Err: errors.ErrUnsupported}
}

// List implements storage.Storage.
func (b *Bucket) List() ([]string, error) { return b.ListPrefix("") }

// ListPrefix implements storage.Bulk.
func (b *Bucket) ListPrefix(prefix string) (names []string, err error) {
	for after := ""; ; {
		keys, err := b.listPage(prefix, after)
		if err != nil {
			return nil, err
		}
		for _, key := range keys {
			if !strings.HasSuffix(key, "/") {
				names = append(names, strings.TrimPrefix(key, b.place.Prefix))
			}
		}
		if len(keys) < pageSize {
			return names, nil
		}
		after = slices.Max(keys)
	}
}

// listPage returns keys and deeper prefixes. Only the last page is short.
func (b *Bucket) listPage(prefix, after string) (keys []string, err error) {
	options := minio.ListObjectsOptions{Prefix: b.key(prefix), StartAfter: after, MaxKeys: pageSize, FetchOwner: new(false)}
	err = b.retry(kindList, prefix, func(try *attempt) error {
		keys = keys[:0]
		for object := range b.client.ListObjectsIter(try, b.place.Bucket, options) {
			if keys = append(keys, object.Key); object.Err != nil || len(keys) == pageSize {
				return object.Err
			}
		}
		return try.Err() // the iterator ends silently when its context does
	})
	return keys, err
}

// Delete implements storage.Storage. It does not report a missing file.
func (b *Bucket) Delete(name string) error {
	return b.retry(kindDelete, name, func(try *attempt) error {
		return b.client.RemoveObject(try, b.place.Bucket, b.key(name), minio.RemoveObjectOptions{})
	})
}

// DeleteAll implements storage.Bulk.
func (b *Bucket) DeleteAll(names []string) error {
	const timePerKey = 20 * time.Millisecond
	for page := range slices.Chunk(names, pageSize) {
		err := b.retry(kindDelete, page[0], func(try *attempt) (err error) {
			try.allow(time.Duration(len(page)) * timePerKey)
			objects := make(chan minio.ObjectInfo, len(page))
			for _, name := range page {
				objects <- minio.ObjectInfo{Key: b.key(name)}
			}
			close(objects)
			for failure := range b.client.RemoveObjects(try, b.place.Bucket, objects, minio.RemoveObjectsOptions{}) {
				err = failure.Err
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
