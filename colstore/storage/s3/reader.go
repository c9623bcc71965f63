package s3

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"

	"github.com/minio/minio-go/v7"

	"github.com/halitedb/halite/colstore/storage"
)

// Open implements storage.Storage. Each read of the file is a request.
func (b *Bucket) Open(name string) (storage.File, error) {
	f := &file{bucket: b, name: name}
	err := b.persist("open", name, func() error {
		info, err := b.stat(name)
		f.size, f.etag, f.tag = info.Size, info.ETag, tagOf(info)
		return err
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (b *Bucket) stat(name string) (info minio.ObjectInfo, err error) {
	err = b.once(kindHead, func(try *attempt) error {
		info, err = b.client.StatObject(try, b.place.Bucket, b.key(name), minio.StatObjectOptions{})
		return err
	})
	return info, err
}

// ReadFile implements storage.Bulk, with one request.
func (b *Bucket) ReadFile(name string) (data []byte, err error) {
	err = b.get(name, minio.GetObjectOptions{}, func(size int64) ([]byte, error) {
		if size < 0 {
			return nil, io.ErrUnexpectedEOF
		}
		data = make([]byte, size)
		return data, nil
	})
	if err != nil {
		return nil, err
	}
	return data, nil
}

// get reads a reply into the buffer that is given for its size.
func (b *Bucket) get(name string, options minio.GetObjectOptions, buffer func(size int64) ([]byte, error)) error {
	return b.retry(kindGet, name, func(try *attempt) error {
		body, info, _, err := b.client.GetObject(try, b.place.Bucket, b.key(name), options)
		if err != nil {
			return err
		}
		defer body.Close()
		p, err := buffer(info.Size)
		if err != nil {
			return err
		}
		try.moves(info.Size)
		if _, err := io.ReadFull(body, p); err != nil {
			return fmt.Errorf("the reply broke off: %v", err) //nolint:errorlint // an io.EOF would pass for the file's end
		}
		return nil
	})
}

type file struct {
	bucket    *Bucket
	name      string
	size      int64
	etag, tag string
}

func (f *file) Size() int64 { return f.size }

// Version implements storage.Versioned. A file that another program put has no tag.
func (f *file) Version() string { return cmp.Or(f.tag, f.etag) }

func (f *file) Close() error { return nil }

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, fmt.Errorf("read %s at offset %d: %w", f.name, offset, fs.ErrInvalid)
	}
	n := min(int64(len(p)), max(f.size-offset, 0))
	if n > 0 {
		var options minio.GetObjectOptions
		options.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, offset+n-1))
		options.Set("If-Match", `"`+f.etag+`"`)
		err := f.bucket.get(f.name, options, func(size int64) ([]byte, error) {
			if size != n {
				return nil, fmt.Errorf("the store sent %d bytes for a range of %d", size, n)
			}
			return p[:n], nil
		})
		if err != nil {
			return 0, err
		}
	}
	if n < int64(len(p)) {
		return int(n), io.EOF
	}
	return int(n), nil
}
