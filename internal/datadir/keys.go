package datadir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize/english"

	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/colstore/storage/encrypted"
	"github.com/halitedb/halite/colstore/storage/s3"
)

// Rewrite brings a stopped server's directory, or a backup, to the goal.
func Rewrite(ctx context.Context, f Flags, goal encrypted.Goal, out io.Writer) (err error) {
	if s3.IsURL(f.Where()) {
		return errors.New(`files in a bucket are not rewritten in place: "halite key use" changes a cluster's key, and a restore to a new prefix rewrites every file`)
	}
	keys, err := f.KeyFile.require()
	if err != nil {
		return err
	}
	if _, err := os.Stat(f.Data); err != nil { // opening it would make it
		return err
	}
	disk, err := storage.OpenDir(f.Data)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, disk.Close()) }()
	aside := filepath.Join(f.Data, AsideDir)
	if _, err := os.Stat(aside); err == nil && goal != encrypted.Decrypt {
		return fmt.Errorf("what a repair left in %s would stay as it is; move or delete that directory first", aside)
	}
	changed, err := encrypted.Rewrite(ctx, disk, keys, goal)
	if err != nil {
		return advise(f.Data, err)
	}
	outcome := "is not encrypted"
	if ids := keys.IDs(); goal != encrypted.Decrypt {
		outcome = "needs only key " + ids[len(ids)-1].String()
	}
	_, err = fmt.Fprintf(out, "Rewrote %s; %s %s.\n", english.Plural(changed, "file", ""), f.Data, outcome)
	return err
}

func (f KeyFile) require() (*encrypted.Keys, error) {
	if f == "" {
		return nil, errors.New("--key-file is required")
	}
	return f.read()
}

// UseNewestKey has each node of a cluster write with the newest key from its next start.
func UseNewestKey(ctx context.Context, url URL, keyFile KeyFile, out io.Writer) error {
	keys, err := keyFile.require()
	if err != nil {
		return err
	}
	bucket, err := connect(ctx, string(url), false)
	if err != nil {
		return err
	}
	defer bucket.Close()
	if err := encrypted.UseNewestKey(bucket, keys); err != nil {
		return advise(string(url), err)
	}
	ids := keys.IDs()
	_, err = fmt.Fprintf(out, "Each node of %s writes with key %s from its next start.\n", url, ids[len(ids)-1])
	return err
}
