package cli

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// standardStream is the file name for standard input or output.
const standardStream = "-"

// openText returns src as UTF-8, with any gzip and byte order mark undone.
func openText(src io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(src, 256<<10)
	src = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		var err error
		if src, err = gzip.NewReader(buffered); err != nil {
			return nil, err
		}
	}
	return transform.NewReader(src, unicode.BOMOverride(transform.Nop)), nil
}

// writeFile gives name the content that write makes, in gzip if name ends in
// .gz. If write fails, a file of that name stays as it was.
func writeFile(name string, write func(io.Writer) error) error {
	if strings.EqualFold(filepath.Ext(name), ".gz") {
		write = gzipped(write)
	}
	mode := fs.FileMode(0o666)
	if info, err := os.Stat(name); err == nil {
		if !info.Mode().IsRegular() { // a pipe or a device is written to, not replaced
			file, err := os.OpenFile(name, os.O_WRONLY, 0)
			if err != nil {
				return err
			}
			return errors.Join(write(file), file.Close())
		}
		if name, err = filepath.EvalSymlinks(name); err != nil {
			return err
		}
		mode = info.Mode().Perm()
	}

	draft := filepath.Join(filepath.Dir(name), ".halite-"+rand.Text()[:8]+".partial")
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", name, errors.Unwrap(err))
	}
	defer os.Remove(draft)
	if err = write(file); err == nil {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(draft, name)
}

func gzipped(write func(io.Writer) error) func(io.Writer) error {
	return func(dst io.Writer) error {
		zw := gzip.NewWriter(dst)
		if err := write(zw); err != nil {
			return err
		}
		return zw.Close()
	}
}
