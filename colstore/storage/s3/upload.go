package s3

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"
)

// S3 takes 10,000 parts of 5 MiB to 5 GiB. Doubling every thousand, these reach 4 GiB
// and hold 7.8 TiB, at little memory for a file of ordinary size.
const (
	firstPartSize    = 8 << 20
	partsPerDoubling = 1000
	maxParts         = 10_000
	partsInFlight    = 3
)

// upload is a file that is sent in parts while it is written.
type upload struct {
	bucket   *Bucket
	name, id string
	parts    []*minio.CompletePart
	sending  *errgroup.Group
	failed   context.Context
}

func (b *Bucket) startUpload(name, tag string) (*upload, error) {
	u := &upload{bucket: b, name: name}
	options := minio.PutObjectOptions{UserMetadata: map[string]string{tagHeader: tag, "X-Amz-Checksum-Algorithm": "CRC32C"}}
	err := b.retry(kindPut, name, func(try *attempt) (err error) {
		u.id, err = b.client.NewMultipartUpload(try, b.place.Bucket, b.key(name), options)
		return err
	})
	if err != nil {
		return nil, err
	}
	u.sending, u.failed = errgroup.WithContext(context.Background())
	u.sending.SetLimit(partsInFlight)
	return u, nil
}

// doublings is of the next part's size. The upload may be nil.
func (u *upload) doublings() int {
	if u == nil {
		return 0
	}
	return len(u.parts) / partsPerDoubling
}

// send keeps data. It reports the failure of an earlier part.
func (u *upload) send(data []byte) error {
	if len(u.parts) == maxParts {
		return errors.New("the file is too large for S3")
	}
	b, part := u.bucket, &minio.CompletePart{PartNumber: len(u.parts) + 1, ChecksumCRC32C: checksum(data)}
	u.parts = append(u.parts, part)
	options := minio.PutObjectPartOptions{CustomHeader: http.Header{checksumHeader: {part.ChecksumCRC32C}}, DisableContentSha256: true}
	u.sending.Go(func() error {
		if err := context.Cause(u.failed); err != nil {
			return err
		}
		return b.retry(kindPut, u.name, func(try *attempt) error {
			try.moves(int64(len(data)))
			sent, err := b.client.PutObjectPart(try, b.place.Bucket, b.key(u.name), u.id, part.PartNumber, bytes.NewReader(data), int64(len(data)), options)
			part.ETag = sent.ETag
			return err
		})
	})
	return context.Cause(u.failed)
}

// finish sends the last part, and waits for all.
func (u *upload) finish(data []byte) error {
	if err := u.send(data); err != nil {
		return err
	}
	return u.sending.Wait()
}

func (u *upload) complete(try *attempt) error {
	const timePerPart = 100 * time.Millisecond
	try.allow(time.Duration(len(u.parts)) * timePerPart)
	parts := make([]minio.CompletePart, len(u.parts))
	for i, part := range u.parts {
		parts[i] = *part
	}
	_, err := u.bucket.client.CompleteMultipartUpload(try, u.bucket.place.Bucket, u.bucket.key(u.name), u.id, parts, ifAbsent(nil))
	return err
}

// abort tries once. What it leaves, as a crash does, is for the bucket's lifecycle rule.
func (u *upload) abort() {
	_ = u.sending.Wait()
	_ = u.bucket.once(kindDelete, func(try *attempt) error {
		return u.bucket.client.AbortMultipartUpload(try, u.bucket.place.Bucket, u.bucket.key(u.name), u.id)
	})
}
