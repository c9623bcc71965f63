package tsdb

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/allowance"
)

// MaxNoteBytes bounds the JSON of a Note.
const MaxNoteBytes = 1 << 20

// What a request is charged for each note that it keeps or stores.
const (
	noteBytes       = 512
	noteCopies      = 4  // of its JSON: the note, and the buffers in which it is encoded again
	customPairBytes = 96 // its room in a map
)

// spendOnNote charges a note whose JSON has size bytes.
func spendOnNote(ctx context.Context, note Note, size int) error {
	if err := allowance.Of(ctx).Spend(noteBytes + noteCopies*size + customPairBytes*len(note.text().Custom)); err != nil {
		return fmt.Errorf("too many or too large annotations or metadata: %w", err)
	}
	return nil
}

// PutNotes durably stores notes, each in place of any with its identity: all of
// them or, after a *Refusal, none. The name of a NameMeta gets a UID.
func (db *DB) PutNotes(ctx context.Context, notes ...Note) error {
	_, err := db.putNotes(ctx, notes, nil)
	return err
}

// EditNotes is PutNotes of what edit returns, with no other change of notes between
// the two on any node. To that end it may call edit again.
func (db *DB) EditNotes(ctx context.Context, edit func() ([]Note, error)) error {
	memory := allowance.Of(ctx)
	for before := memory.Spent(); ; memory.Refund(int(memory.Spent() - before)) {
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
		if err := spendOnNote(ctx, note, len(encoded)); err != nil {
			return false, err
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
		if err := change.remove(note); err != nil {
			return err
		}
	}
	_, err := changeNotesAtHome.call(ctx, db, change)
	return err
}

// LoadNote fills in a note that has only its identity, if one is stored.
func (db *DB) LoadNote(ctx context.Context, note Note) (found bool, err error) {
	family, row, err := note.place()
	if err != nil {
		return false, err
	}
	page, err := readNotesAtHome.call(ctx, db, noteRows{family, colstore.Row(row)})
	if err != nil || len(page.Cells) == 0 {
		return false, err
	}
	return true, cmp.Or(page.Cells[0].decode(note), spendOnNote(ctx, note, len(page.Cells[0].Value)))
}

// Annotations returns, in order of time, those that start within span on the
// series of a metric or, if metric is empty, the global ones.
func (db *DB) Annotations(ctx context.Context, metric string, span column.Span) (found []*Annotation, err error) {
	err = db.scanAnnotations(ctx, metric, span, func(note Note, size int) error {
		found = append(found, note.(*Annotation))
		return spendOnNote(ctx, note, size)
	})
	return found, err
}

// deletedAtOnce bounds the annotations that DeleteAnnotations holds.
const deletedAtOnce = 4096

// DeleteAnnotations removes those of Annotations whose series are wanted, and counts
// them. However many there are, it takes little memory; a failure may leave some.
func (db *DB) DeleteAnnotations(ctx context.Context, metric string, span column.Span, wanted func(labels.Labels) bool) (count int, err error) {
	var change notesChange
	commit := func() (err error) {
		if len(change.Cells) > 0 {
			_, err = changeNotesAtHome.call(ctx, db, change)
		}
		count, change.Cells = count+len(change.Cells), nil
		return err
	}
	err = db.scanAnnotations(ctx, metric, span, func(note Note, _ int) error {
		if !wanted(note.(*Annotation).Series) {
			return nil
		}
		if err := change.remove(note); err != nil || len(change.Cells) < deletedAtOnce {
			return err
		}
		return commit()
	})
	if err == nil {
		err = commit()
	}
	return count, err
}

func (db *DB) scanAnnotations(ctx context.Context, metric string, span column.Span, visit func(Note, int) error) error {
	if !db.notes.annotated.Load() || span.IsEmpty() {
		return nil
	}
	rows := colstore.KeyRange{Start: annotationPrefix(metric, span.From), End: colstore.Prefix(annotationPrefix(metric, span.To)).End}
	return db.scanNotes(ctx, noteRows{annotationFamily, rows}, visit)
}

// SeriesMetas returns those of a metric's series that are wanted.
func (db *DB) SeriesMetas(ctx context.Context, metric string, wanted func(labels.Labels) bool) (found []*SeriesMeta, err error) {
	err = db.scanNotes(ctx, noteRows{seriesMetaFamily, colstore.Prefix(appendDigest(nil, []byte(metric)))}, func(note Note, size int) error {
		meta := note.(*SeriesMeta)
		if !wanted(meta.Series) {
			return nil
		}
		found = append(found, meta)
		return spendOnNote(ctx, note, size)
	})
	return found, err
}

// EachNote calls visit with every stored note, until it fails.
func (db *DB) EachNote(ctx context.Context, visit func(Note) error) error {
	return db.scanNotes(ctx, noteRows{}, func(note Note, _ int) error { return visit(note) })
}

// scanNotes gives visit each note and the size of its JSON. It holds a page at a time.
func (db *DB) scanNotes(ctx context.Context, rows noteRows, visit func(Note, int) error) error {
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
			if err := visit(note, len(cell.Value)); err != nil {
				return err
			}
		}
		if rows.Keys.Start = page.Next; page.Next == nil {
			return nil
		}
	}
}
