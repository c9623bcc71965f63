package s3

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"sync"

	"github.com/minio/minio-go/v7"

	"github.com/halitedb/halite/colstore/storage"
)

const (
	tagHeader      = "X-Amz-Meta-Halite-Put"
	checksumHeader = "X-Amz-Checksum-Crc32c"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum is checked by the store. The signature covers it, and so need not hash
// the payload.
func checksum(data []byte) string {
	return base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, crc32.Checksum(data, castagnoli)))
}

func tagOf(info minio.ObjectInfo) string { return info.Metadata.Get(tagHeader) }

func ifAbsent(headers map[string]string) minio.PutObjectOptions {
	options := minio.PutObjectOptions{UserMetadata: headers, DisableContentSha256: true}
	options.SetMatchETagExcept("*")
	return options
}

// Create implements storage.Storage. A file of up to one part is put at its Commit.
func (b *Bucket) Create(name string) (storage.Writer, error) { return b.newWriter(name), nil }

func (b *Bucket) newWriter(name string) *writer {
	return &writer{bucket: b, name: name, tag: rand.Text(), pending: (*spareBuffers.Get().(*[]byte))[:0]}
}

// spareBuffers takes none that net/http has had, which may read one after it gave up.
var spareBuffers = sync.Pool{New: func() any { return new([]byte) }}

type writer struct {
	bucket    *Bucket
	name, tag string
	pending   []byte
	upload    *upload // if the file has outgrown one part
	err       error
}

// Version implements storage.Versioned.
func (w *writer) Version() string { return w.tag }

func (w *writer) Write(p []byte) (n int, err error) {
	for n < len(p) && w.err == nil {
		room := firstPartSize<<w.upload.doublings() - len(w.pending)
		if room == 0 {
			w.err = w.sendPart()
			continue
		}
		part := p[n:min(len(p), n+room)]
		w.pending, n = append(w.pending, part...), n+len(part)
	}
	return n, w.err
}

func (w *writer) sendPart() (err error) {
	if w.upload == nil {
		if w.upload, err = w.bucket.startUpload(w.name, w.tag); err != nil {
			return err
		}
	}
	part := w.pending
	w.pending = make([]byte, 0, len(part))
	return w.upload.send(part)
}

func (w *writer) Commit() error {
	if w.err != nil {
		return w.err
	}
	data := w.pending
	w.pending, w.err = nil, fs.ErrClosed
	if w.upload == nil {
		return w.put(data)
	}
	if err := w.upload.finish(data); err != nil {
		return err
	}
	err := w.publish(w.upload.complete)
	if err == nil {
		w.upload = nil
	}
	return err
}

func (w *writer) put(data []byte) error {
	b, tries := w.bucket, 0
	return w.publish(func(try *attempt) error {
		if tries++; tries == 1 && b.direct.takes(data) {
			err := b.direct.put(try, w.name, w.tag, data)
			if err == nil {
				spareBuffers.Put(&data)
			}
			return err
		}
		try.moves(int64(len(data)))
		options := ifAbsent(map[string]string{tagHeader: w.tag, checksumHeader: checksum(data)})
		_, err := b.client.PutObject(try, b.place.Bucket, b.key(w.name), bytes.NewReader(data), int64(len(data)), "", "", options)
		return err
	})
}

// publish repeats the request that makes the file appear. After any failure it looks
// whose file is there, since an attempt may have succeeded unheard.
func (w *writer) publish(request func(*attempt) error) error {
	inDoubt := false
	return w.bucket.persist("commit", w.name, func() error {
		if inDoubt {
			if err := w.checkOwner(); !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		inDoubt = true
		err := w.bucket.once(kindPut, request)
		if !errors.Is(err, errCondition) && responseIn(err).Code != minio.NoSuchUpload {
			return err
		}
		switch owner := w.checkOwner(); {
		case !errors.Is(owner, fs.ErrNotExist):
			return owner
		case errors.Is(err, errCondition):
			return errors.New("the name was taken, and is free again")
		}
		return err
	})
}

// checkOwner returns nil if the stored file is this one, and fs.ErrExist if it is another.
func (w *writer) checkOwner() error {
	info, err := w.bucket.stat(w.name)
	if err == nil && tagOf(info) != w.tag {
		return fs.ErrExist
	}
	return err
}

func (w *writer) Abort() {
	if w.upload != nil {
		w.upload.abort()
	}
	w.upload, w.pending, w.err = nil, nil, fs.ErrClosed
}
