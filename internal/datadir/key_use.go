package datadir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/colstore/storage/encrypted"
	"github.com/halitedb/halite/colstore/storage/s3"
	"github.com/halitedb/halite/colstore/storage/segmented"
)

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
