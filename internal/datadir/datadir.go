// Package datadir is the one way in which a command opens a directory or a bucket
// that holds a database or a backup, encrypted or not.
//
// Invariants:
//   - The key file is read before the directory is touched.
//   - A directory that needs a key it was not given is refused, and so is a plain
//     one that was given a key. Neither is changed.
package datadir

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/colstore/storage/encrypted"
	"github.com/halitedb/halite/colstore/storage/s3"
)

// AsideDir is where, within a data directory, a repair puts what it takes out.
const AsideDir = "damaged"

// Flags name a stopped server's directory, or a bucket. A command embeds them.
type Flags struct {
	Data    string  `default:"./halite-data" placeholder:"DIR" help:"Directory of the database, which no server may be using (default: ${default})."`
	KeyFile KeyFile `placeholder:"FILE" help:"The keys of an encrypted database."`
	Storage URL     `placeholder:"s3://BUCKET/PREFIX" help:"The bucket and prefix of the files, in place of --data."`
}

// Where returns the bucket if there is one, and else the directory.
func (f Flags) Where() string { return cmp.Or(string(f.Storage), f.Data) }

// URL is an s3:// address, or empty.
type URL string

// UnmarshalText refuses anything else, which would be taken for a directory.
func (u *URL) UnmarshalText(text []byte) error {
	place, err := s3.ParsePlace(string(text))
	*u = URL(place.String())
	return err
}

// KeyFile is the path of a key file, or empty for no encryption.
type KeyFile string

// UnmarshalText refuses an empty flag, so that a script's unset variable cannot
// turn encryption off.
func (f *KeyFile) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return errors.New("the file's name is empty")
	}
	*f = KeyFile(text)
	return nil
}

func (f KeyFile) read() (*encrypted.Keys, error) {
	if f == "" {
		return nil, nil
	}
	return encrypted.ReadKeyFile(string(f))
}

// Dir is a locked directory, seen through its keys if it has any.
type Dir struct {
	storage.Storage
	disk *storage.Dir
}

// Open makes the directory if need be, and locks it, or fails with storage.ErrLocked.
func Open(path string, keyFile KeyFile) (*Dir, error) { return open(storage.OpenDir, path, keyFile) }

func open(openDisk func(string) (*storage.Dir, error), path string, keyFile KeyFile) (*Dir, error) {
	if err := checkPath(path); err != nil {
		return nil, err
	}
	keys, err := keyFile.read()
	if err != nil {
		return nil, err
	}
	disk, err := openDisk(path)
	if err != nil {
		return nil, err
	}
	files, err := encrypted.Open(disk, keys)
	if err != nil {
		return nil, errors.Join(advise(path, err), disk.Close())
	}
	return &Dir{files, disk}, nil
}

func checkPath(path string) error {
	switch {
	case path == "":
		return errors.New("the directory's name is empty")
	case s3.IsURL(path):
		return fmt.Errorf("%s is not a directory; a bucket goes in --storage", path)
	}
	return nil
}

// Unwrap returns the files as they are on disk.
func (d *Dir) Unwrap() storage.Storage { return d.disk }

// Close releases the lock.
func (d *Dir) Close() error { return d.disk.Close() }

// advise adds the way out to a refusal.
func advise(path string, err error) error {
	var advice string
	switch {
	case errors.Is(err, encrypted.ErrEncrypted):
		advice = "; give its keys with --key-file"
	case errors.Is(err, encrypted.ErrNotEncrypted) && s3.IsURL(path):
		advice = "; leave out --key-file, or restore an encrypted backup to a new prefix"
	case errors.Is(err, encrypted.ErrNotEncrypted):
		advice = `; leave out --key-file, or run "halite key encrypt" on it first`
	case errors.Is(err, encrypted.ErrConverting):
		advice = `; run "halite key encrypt" or "halite key decrypt" on it again`
	case errors.Is(err, encrypted.ErrRewriting):
		advice = `; run "halite key rewrite" on it again`
	}
	if !s3.IsURL(path) {
		path = "directory " + path
	}
	return fmt.Errorf("%s: %w%s", path, err, advice)
}
