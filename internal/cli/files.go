package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// A Format is a way to write an export.
type Format string

const (
	formatHalite   Format = "halite"
	formatOpenTSDB Format = "opentsdb" // of series only
	formatCSV      Format = "csv"      // of a table only, as is TSV
	formatTSV      Format = "tsv"
)

// writeFile gives name the content that write makes, in gzip if name ends in
// .gz. If write fails, a file of that name stays as it was.
func writeFile(name string, write func(io.Writer) error) error {
	if name == "" { // which would fail only at the rename, after all the work
		return errors.New("--output is empty; name a file, or - for standard output")
	}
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
