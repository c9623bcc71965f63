package datadir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/colstore/storage/encrypted"
	"github.com/halitedb/halite/colstore/storage/s3"
	"github.com/halitedb/halite/colstore/storage/segmented"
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

// DescribeKeys says which keys a directory or a bucket needs. The key file is optional.
func DescribeKeys(ctx context.Context, f Flags, out io.Writer) error {
	keys, err := f.KeyFile.read()
	if err != nil {
		return err
	}
	stored, closer, err := inspectStored(ctx, f.Where())
	if err != nil {
		return err
	}
	defer closer.Close()
	if err := describeKeys(stored, keys, out); err != nil {
		return advise(f.Where(), err)
	}
	return nil
}

// inspectStored opens files without their keys.
func inspectStored(ctx context.Context, where string) (storage.Storage, io.Closer, error) {
	if s3.IsURL(where) {
		bucket, err := connect(ctx, where, true)
		return segmented.Wrap(bucket), bucket, err
	}
	disk, err := storage.InspectDir(where)
	return disk, disk, err
}

func describeKeys(stored storage.Storage, keys *encrypted.Keys, out io.Writer) error {
	survey, err := encrypted.TakeSurvey(stored)
	if err != nil {
		return err
	}
	if len(survey.Files) == 0 {
		return errors.New("there is no store here")
	}
	demanded, err := encrypted.SharedKeys(stored)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(out, describeUse(survey, keys, demanded)); err != nil {
		return err
	}
	if keys == nil {
		return survey.Unfinished
	}
	return survey.Check(keys)
}

// keyUse is a line of the table of keys.
type keyUse struct {
	key, note    string
	files, bytes int64
	demanded     bool
}

// describeUse also takes the keys that a cluster demands of its nodes.
func describeUse(survey *encrypted.Survey, keys *encrypted.Keys, demanded []encrypted.KeyID) string {
	var uses []*keyUse
	find := func(key, note string) *keyUse {
		i := slices.IndexFunc(uses, func(u *keyUse) bool { return u.key == key })
		if i < 0 {
			i, uses = len(uses), append(uses, &keyUse{key: key, note: note})
		}
		return uses[i]
	}
	const needed = "needed"
	ifUnlisted := needed
	if keys != nil {
		ids := keys.IDs()
		for _, id := range ids {
			find(id.String(), needed)
		}
		find(ids[len(ids)-1].String(), "").note, ifUnlisted = "newest", "missing from the key file"
	}
	for _, f := range survey.Files {
		var use *keyUse
		switch f.State {
		case encrypted.Sealed:
			use = find(f.Key.String(), ifUnlisted)
		case encrypted.Plain:
			use = find("none", "not encrypted")
		default:
			use = find("unknown", "torn or damaged header")
		}
		use.files, use.bytes = use.files+1, use.bytes+f.Size
	}

	for i, id := range demanded {
		use := find(id.String(), ifUnlisted)
		if use.demanded = true; i == len(demanded)-1 {
			use.note += ", in use"
		}
	}

	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "KEY\tFILES\tSIZE\tSTATE")
	for _, u := range uses {
		if u.files == 0 && !u.demanded && u.note == needed {
			u.note = "not needed here"
		}
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\n", u.key, u.files, humanize.IBytes(uint64(u.bytes)), u.note)
	}
	_ = table.Flush() // into memory
	return b.String()
}
