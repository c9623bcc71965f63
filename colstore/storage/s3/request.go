package s3

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/minio/minio-go/v7"

	"github.com/halitedb/halite/colstore/storage"
)

// slowestRate is the bytes a second below which a transfer counts as stuck.
const slowestRate = 1 << 20

// kind sorts requests as S3's prices do.
type kind int

const (
	kindGet kind = iota
	kindHead
	kindPut // with the steps of a multipart upload
	kindList
	kindDelete
)

var kindNames = [...]string{"get", "head", "put", "list", "delete"}

type counters struct{ requests, failures, bytes, nanos atomic.Int64 }

// Usage counts the requests of one kind since Open. Each attempt is a request.
type Usage struct {
	Kind string // get, head, put, list or delete
	// Failures leaves out the answers that a file does or does not exist.
	Requests, Failures int64
	Bytes              int64 // of files, sent or received
	Time               time.Duration
}

// Usage returns an entry for each kind of request.
func (b *Bucket) Usage() []Usage {
	usage := make([]Usage, len(kindNames))
	for k, name := range kindNames {
		c := &b.counters[k]
		usage[k] = Usage{name, c.requests.Load(), c.failures.Load(), c.bytes.Load(), time.Duration(c.nanos.Load())}
	}
	return usage
}

// attempt is the context of one request.
type attempt struct {
	context.Context
	timer   *time.Timer
	timeout time.Duration
	limit   time.Duration // as last allowed
	bytes   int64
}

// allow restarts the attempt's time, with some more.
func (a *attempt) allow(more time.Duration) {
	a.limit = a.timeout + more
	a.timer.Reset(a.limit)
}

// moves declares the bytes that are about to be sent or received.
func (a *attempt) moves(bytes int64) {
	a.bytes = bytes
	a.allow(time.Duration(bytes) * (time.Second / slowestRate))
}

var errTimeout = errors.New("the request timed out")

// once makes one request.
func (b *Bucket) once(k kind, request func(*attempt) error) error {
	ctx, cancel := context.WithCancelCause(b.closed)
	defer cancel(nil)
	start, timeout := time.Now(), b.patience/2
	try := &attempt{Context: ctx, timeout: timeout, timer: time.AfterFunc(timeout, func() { cancel(errTimeout) })}
	defer try.timer.Stop()
	err := request(try)
	c := &b.counters[k]
	c.requests.Add(1)
	c.nanos.Add(int64(time.Since(start)))
	if err == nil {
		c.bytes.Add(try.bytes)
		return nil
	}
	switch response := responseIn(err); {
	case response.Code == minio.NoSuchKey:
		return fs.ErrNotExist
	case response.StatusCode == http.StatusPreconditionFailed:
		return errCondition
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	c.failures.Add(1)
	return err
}

var errCondition = errors.New("the file is not what it was expected to be")

func responseIn(err error) minio.ErrorResponse {
	response, _ := errors.AsType[minio.ErrorResponse](err)
	return response
}

// mayPass reports whether a failure could go away by itself.
func mayPass(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if untrusted || errors.Is(err, http.ErrSchemeMismatch) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) || errors.Is(err, errCondition) {
		return false
	}
	response := responseIn(err)
	switch response.Code {
	case "RequestTimeout", "ExpiredToken", "BadDigest", "XAmzContentChecksumMismatch", "IncompleteBody":
		return true
	}
	switch status := response.StatusCode; status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return true
	default: // with no status the network failed, and with 200 the work did, after the reply had begun
		return status < http.StatusMultipleChoices || status >= http.StatusInternalServerError && status != http.StatusNotImplemented
	}
}

// retry repeats one request.
func (b *Bucket) retry(k kind, name string, request func(*attempt) error) error {
	return b.persist(kindNames[k], name, func() error { return b.once(k, request) })
}

// persist repeats a step until it succeeds, fails for good, or patience runs out. It
// makes two attempts at least, since the first may have been allowed longer than that.
func (b *Bucket) persist(op, name string, step func() error) error {
	pauses := backoff.ExponentialBackOff{InitialInterval: 25 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: time.Second}
	for start, tries := time.Now(), 1; ; tries++ {
		err := step()
		switch {
		case err == nil:
			return nil
		case b.closed.Err() != nil:
			err = fmt.Errorf("%w: %w", storage.ErrUnavailable, fs.ErrClosed)
		case !mayPass(err):
		case tries > 1 && time.Since(start) >= b.patience:
			err = fmt.Errorf("%w: %w", storage.ErrUnavailable, err)
		default:
			select {
			case <-time.After(pauses.NextBackOff()):
			case <-b.closed.Done():
			}
			continue
		}
		return &fs.PathError{Op: op, Path: b.place.String() + "/" + name, Err: err}
	}
}
