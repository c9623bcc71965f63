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
)

// Rewrite brings a stopped server's directory, or a backup, to the goal.
func Rewrite(ctx context.Context, f Flags, goal encrypted.Goal, out io.Writer) (err error) {
	if f.KeyFile == "" {
		return errors.New("--key-file is required")
	}
	keys, err := f.KeyFile.read()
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

// DescribeKeys says which keys a directory needs. The key file is optional.
func DescribeKeys(f Flags, out io.Writer) error {
	keys, err := f.KeyFile.read()
	if err != nil {
		return err
	}
	disk, err := storage.InspectDir(f.Data)
	if err != nil {
		return err
	}
	defer disk.Close()
	survey, err := encrypted.TakeSurvey(disk)
	if err != nil {
		return advise(f.Data, err)
	}
	if len(survey.Files) == 0 {
		return advise(f.Data, errors.New("there is no store here"))
	}
	if _, err := io.WriteString(out, describeUse(survey, keys)); err != nil {
		return err
	}
	if err = survey.Unfinished; keys != nil {
		err = survey.Check(keys)
	}
	if err != nil {
		return advise(f.Data, err)
	}
	return nil
}

// keyUse is a line of the table of keys.
type keyUse struct {
	key, note    string
	files, bytes int64
}

func describeUse(survey *encrypted.Survey, keys *encrypted.Keys) string {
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

	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "KEY\tFILES\tSIZE\tSTATE")
	for _, u := range uses {
		if u.files == 0 && u.note == needed {
			u.note = "not needed here"
		}
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\n", u.key, u.files, humanize.IBytes(uint64(u.bytes)), u.note)
	}
	_ = table.Flush() // into memory
	return b.String()
}
