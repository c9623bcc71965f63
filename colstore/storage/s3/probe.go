package s3

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/minio/minio-go/v7"

	"github.com/halitedb/halite/colstore/storage"
)

// ErrUnconditional refuses a store on which two nodes could both commit one name.
var ErrUnconditional = errors.New("the store does not honour conditional puts (If-None-Match: *), without which acknowledged writes could be lost")

// probe tries each kind of request, on a name that listings leave out.
func (b *Bucket) probe(readOnly bool) error {
	name := "probes/" + rand.Text()
	_, err := b.ListPrefix(name)
	if err == nil && !readOnly {
		err = b.probeWrites(name)
	}
	switch response := responseIn(err); {
	case response.Code == minio.NoSuchBucket:
		return errors.New("the bucket does not exist; make it first")
	case response.Code == minio.InvalidAccessKeyID, response.Code == minio.SignatureDoesNotMatch:
		return fmt.Errorf("the store refused the credentials: %w", response)
	case response.StatusCode == http.StatusForbidden:
		return fmt.Errorf("the credentials must be allowed to list the bucket, and to get, put and delete under the prefix: %w", err)
	case response.StatusCode == http.StatusNotImplemented:
		return fmt.Errorf("%w: %w", ErrUnconditional, err)
	case response.StatusCode == http.StatusMovedPermanently, response.Code == minio.AuthorizationHeaderMalformed:
		return fmt.Errorf("check AWS_REGION: %w", err)
	}
	return err
}

func (b *Bucket) probeWrites(name string) error {
	if err := storage.WriteFile(b, name, []byte("first")); err != nil {
		return err
	}
	err := b.probeOverwrite(name, false)
	if err == nil {
		err = b.probeOverwrite(name, true)
	}
	return errors.Join(err, b.Delete(name))
}

func (b *Bucket) probeOverwrite(name string, inParts bool) (err error) {
	w := b.newWriter(name)
	defer w.Abort()
	w.pending = []byte("second")
	if inParts {
		if w.upload, err = b.startUpload(name, w.tag); err != nil {
			return err
		}
	}
	switch err := w.Commit(); {
	case err == nil:
		return ErrUnconditional
	case !errors.Is(err, fs.ErrExist):
		return err
	}
	return nil
}
