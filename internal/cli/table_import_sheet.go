package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/internal/cli/internal/csvcells"
	"github.com/halitedb/halite/internal/cli/internal/tabledump"
	"github.com/halitedb/halite/internal/textfile"
)

func (in *tableImport) readSheet(ctx context.Context, f textfile.File, o SheetOptions) error {
	r, err := csvcells.NewReader(f.Lines, o)
	if err != nil {
		in.abandoned = true
		in.refuse(f.Name, 0, err)
		return nil
	}
	var families []tabledump.Family
	for _, name := range r.UsedFamilies() {
		families = append(families, tabledump.Family{Name: name})
	}
	if err := in.need(families); err != nil {
		if errors.Is(err, colstore.ErrNoFamily) && o.Family == "" {
			err = fmt.Errorf("%w\nIf the colon is part of a plain heading, name the family with --family", err)
		}
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	note := func(applies bool, text string) {
		if applies {
			in.status.Say(f.Note(text))
		}
	}
	note(r.Layout() != "", r.Layout())
	note(r.Sheet.Padded, "the header has blanks after its separators, so those around unquoted values are dropped")
	in.keys.repeats = 0
	for row := range r.Rows {
		if row.Err != nil {
			in.refuse(f.Name, row.Line, row.Err)
			continue
		}
		in.keys.see(row.Mutation, row.Line)
		if err := in.add(ctx, f.Name, row.Line, row.Mutation); err != nil {
			return err
		}
	}
	if quotes := r.Sheet.Quotes; o.Quotes == nil && quotes != nil && r.Sheet.Separator == '\t' {
		note(*quotes, "quotes were taken to enclose cells; --no-quotes keeps them")
		note(!*quotes, "quotes were kept as text; --quotes has them enclose cells")
	}
	note(r.Sheet.Skipped > 0, "skipped "+count(int64(r.Sheet.Skipped), "line")+" of titles, comments or repeated headings")
	note(r.EmptyCells > 0, count(r.EmptyCells, "empty cell")+" stored nothing; --keep-empty stores them")
	note(r.EmptyRows > 0, count(r.EmptyRows, "row")+" had only a key, and stored nothing")
	note(r.PaddedKey > 0, fmt.Sprintf("blanks around row keys were kept, first on line %d", r.PaddedKey))
	note(in.keys.repeats > 0, fmt.Sprintf("%s repeated an earlier key, first on line %d; in each column the last value wins",
		count(in.keys.repeats, "row"), in.keys.firstLine))
	return nil
}

// rememberedKeys bounds the memory of repeatedKeys.
const rememberedKeys = 1 << 20

// repeatedKeys counts the rows that have the key and timestamp of an earlier one.
type repeatedKeys struct {
	seen      map[uint64]struct{}
	repeats   int64
	firstLine int
}

func (k *repeatedKeys) see(m *colstore.Mutation, line int) {
	hash := xxhash.Sum64(m.Row)
	if timestamp := m.Changes[0].Timestamp; timestamp != nil {
		hash += uint64(*timestamp)
	}
	if k.seen == nil {
		k.seen = map[uint64]struct{}{}
	}
	if _, repeated := k.seen[hash]; repeated {
		if k.repeats++; k.repeats == 1 {
			k.firstLine = line
		}
	} else if len(k.seen) < rememberedKeys {
		k.seen[hash] = struct{}{}
	}
}
