package tsdb

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
)

// MaxNoteBytes bounds the JSON of a Note.
const MaxNoteBytes = 1 << 20

// PutNotes durably stores notes, each in place of any with its identity: all of
// them or, after a *Refusal, none. The name of a NameMeta gets a UID.
func (db *DB) PutNotes(ctx context.Context, notes ...Note) error {
	_, err := db.putNotes(ctx, notes, nil)
	return err
}

// EditNotes is PutNotes of what edit returns, with no other change of notes between
// the two on any node. To that end it may call edit again.
func (db *DB) EditNotes(ctx context.Context, edit func() ([]Note, error)) error {
	for {
		revision, err := notesRevisionAtHome.call(ctx, db, nothing{})
		if err != nil {
			return err
		}
		notes, err := edit()
		if err != nil || len(notes) == 0 {
			return err
		}
		if stored, err := db.putNotes(ctx, notes, &revision); stored || err != nil {
			return err
		}
	}
}

func (db *DB) putNotes(ctx context.Context, notes []Note, at *notesRevision) (stored bool, _ error) {
	change := notesChange{At: at}
	names := map[NameKind][]string{}
	for _, note := range notes {
		family, row, err := note.place()
		if err != nil {
			return false, err
		}
		encoded, err := json.Marshal(note)
		if err != nil {
			return false, refuse(ReasonInvalidNote, "the note cannot be stored: %v", err)
		}
		if len(encoded) > MaxNoteBytes {
			return false, refuse(ReasonInvalidNote, "the note takes %d bytes, and the limit is %d", len(encoded), MaxNoteBytes)
		}
		if meta, ok := note.(*NameMeta); ok {
			names[meta.Kind] = append(names[meta.Kind], meta.Name)
		}
		change.Cells = append(change.Cells, noteCell{family, row, encoded})
	}
	for kind, list := range names {
		if _, err := db.AssignUIDs(ctx, kind, list...); err != nil {
			return false, err
		}
	}
	return changeNotesAtHome.call(ctx, db, change)
}

// DeleteNotes durably removes the stored notes that have the identities of these.
func (db *DB) DeleteNotes(ctx context.Context, notes ...Note) error {
	var change notesChange
	for _, note := range notes {
		family, row, err := note.place()
		if err != nil {
			return err
		}
		change.Cells = append(change.Cells, noteCell{Family: family, Row: row})
	}
	_, err := changeNotesAtHome.call(ctx, db, change)
	return err
}

// LoadNote fills in a note that has only its identity, if one is stored.
func (db *DB) LoadNote(note Note) (found bool, err error) {
	family, row, err := note.place()
	if err != nil {
		return false, err
	}
	page, err := readNotesAtHome.call(context.Background(), db, noteRows{family, colstore.Row(row)})
	if err != nil || len(page.Cells) == 0 {
		return false, err
	}
	return true, page.Cells[0].decode(note)
}

// Annotations returns, in order of time, those that start within span on the
// series of a metric or, if metric is empty, the global ones.
func (db *DB) Annotations(ctx context.Context, metric string, span column.Span) (found []*Annotation, err error) {
	if !db.notes.annotated.Load() || span.IsEmpty() {
		return nil, nil
	}
	rows := colstore.KeyRange{Start: annotationPrefix(metric, span.From), End: colstore.Prefix(annotationPrefix(metric, span.To)).End}
	err = db.scanNotes(ctx, noteRows{annotationFamily, rows}, func(note Note) error {
		found = append(found, note.(*Annotation))
		return nil
	})
	return found, err
}

// SeriesMetas returns those of a metric's series.
func (db *DB) SeriesMetas(ctx context.Context, metric string) (found []*SeriesMeta, err error) {
	err = db.scanNotes(ctx, noteRows{seriesMetaFamily, colstore.Prefix(appendDigest(nil, []byte(metric)))}, func(note Note) error {
		found = append(found, note.(*SeriesMeta))
		return nil
	})
	return found, err
}

// EachNote calls visit with every stored note, until it fails.
func (db *DB) EachNote(ctx context.Context, visit func(Note) error) error {
	return db.scanNotes(ctx, noteRows{}, visit)
}

func (db *DB) scanNotes(ctx context.Context, rows noteRows, visit func(Note) error) error {
	for {
		page, err := readNotesAtHome.call(ctx, db, rows)
		if err != nil {
			return err
		}
		for _, cell := range page.Cells {
			var note Note
			switch cell.Family {
			case annotationFamily:
				note = new(Annotation)
			case nameMetaFamily:
				note = new(NameMeta)
			default:
				note = new(SeriesMeta)
			}
			if err := cmp.Or(ctx.Err(), cell.decode(note)); err != nil {
				return err
			}
			if err := visit(note); err != nil {
				return err
			}
		}
		if rows.Keys.Start = page.Next; page.Next == nil {
			return nil
		}
	}
}
