package tsdb

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/internal/index"
)

// MaxNoteBytes bounds the JSON of a Note.
const MaxNoteBytes = 1 << 20

const (
	annotationFamily = "annotation"
	nameMetaFamily   = "name"
	seriesMetaFamily = "series"
)

type notesTable struct {
	table *colstore.Table
	// annotated is false while there is no annotation, which spares queries a scan.
	annotated atomic.Bool
}

func (n *notesTable) open(store *colstore.Store) (err error) {
	n.table, err = index.EnsureTable(store, colstore.TableSchema{
		Name: "tsdb_notes", Families: []colstore.FamilySchema{{Name: annotationFamily}, {Name: nameMetaFamily}, {Name: seriesMetaFamily}},
	})
	if err != nil {
		return err
	}
	scanner, err := n.table.Scan(wholeFamily(annotationFamily))
	if err != nil {
		return err
	}
	defer scanner.Close()
	n.annotated.Store(scanner.Next())
	return scanner.Err()
}

func wholeFamily(name string) colstore.Selection {
	return colstore.Selection{Columns: []colstore.Columns{{Family: name}}}
}

// PutNotes durably stores notes, each in place of any with its identity: all of
// them or, after a *Refusal, none. The name of a NameMeta gets a UID.
func (db *DB) PutNotes(ctx context.Context, notes ...Note) error {
	batch := db.store.NewBatch()
	names := map[NameKind][]string{}
	for _, note := range notes {
		family, row, err := note.place()
		if err != nil {
			return err
		}
		encoded, err := json.Marshal(note)
		if err != nil {
			return refuse(ReasonInvalidNote, "the note cannot be stored: %v", err)
		}
		if len(encoded) > MaxNoteBytes {
			return refuse(ReasonInvalidNote, "the note takes %d bytes, and the limit is %d", len(encoded), MaxNoteBytes)
		}
		switch note := note.(type) {
		case *Annotation:
			db.notes.annotated.Store(true)
		case *NameMeta:
			names[note.Kind] = append(names[note.Kind], note.Name)
		}
		batch.Mutate(db.notes.table, colstore.NewMutation(row).PutAt(family, nil, 0, encoded))
	}
	for kind, list := range names {
		if _, err := db.AssignUIDs(ctx, kind, list...); err != nil {
			return err
		}
	}
	return batch.Commit(ctx)
}

// DeleteNotes durably removes the stored notes that have the identities of these.
func (db *DB) DeleteNotes(ctx context.Context, notes ...Note) error {
	batch := db.store.NewBatch()
	for _, note := range notes {
		family, row, err := note.place()
		if err != nil {
			return err
		}
		batch.Mutate(db.notes.table, colstore.NewMutation(row).DeleteFamily(family))
	}
	return batch.Commit(ctx)
}

// LoadNote fills in a note that has only its identity, if one is stored.
func (db *DB) LoadNote(note Note) (found bool, err error) {
	family, row, err := note.place()
	if err != nil {
		return false, err
	}
	cells, err := db.notes.table.Get(row, wholeFamily(family))
	if err != nil || len(cells) == 0 {
		return false, err
	}
	return true, decodeNote(&cells[0], note)
}

// Annotations returns, in order of time, those that start within span on the
// series of a metric or, if metric is empty, the global ones.
func (db *DB) Annotations(ctx context.Context, metric string, span column.Span) (found []*Annotation, err error) {
	if !db.notes.annotated.Load() || span.IsEmpty() {
		return nil, nil
	}
	rows := colstore.KeyRange{Start: annotationPrefix(metric, span.From), End: colstore.Prefix(annotationPrefix(metric, span.To)).End}
	err = db.scanNotes(ctx, wholeFamily(annotationFamily), rows, func(note Note) error {
		found = append(found, note.(*Annotation))
		return nil
	})
	return found, err
}

// SeriesMetas returns those of a metric's series.
func (db *DB) SeriesMetas(ctx context.Context, metric string) (found []*SeriesMeta, err error) {
	err = db.scanNotes(ctx, wholeFamily(seriesMetaFamily), colstore.Prefix(appendDigest(nil, []byte(metric))), func(note Note) error {
		found = append(found, note.(*SeriesMeta))
		return nil
	})
	return found, err
}

// EachNote calls visit with every stored note, until it fails.
func (db *DB) EachNote(ctx context.Context, visit func(Note) error) error {
	return db.scanNotes(ctx, colstore.Selection{}, colstore.KeyRange{}, visit)
}

func (db *DB) scanNotes(ctx context.Context, families colstore.Selection, rows colstore.KeyRange, visit func(Note) error) error {
	scanner, err := db.notes.table.Scan(families, rows)
	if err != nil {
		return err
	}
	defer scanner.Close()
	for scanner.Next() {
		var note Note
		switch scanner.Cell().Family {
		case annotationFamily:
			note = new(Annotation)
		case nameMetaFamily:
			note = new(NameMeta)
		default:
			note = new(SeriesMeta)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := decodeNote(scanner.Cell(), note); err != nil {
			return err
		}
		if err := visit(note); err != nil {
			return err
		}
	}
	return scanner.Err()
}

func decodeNote(cell *colstore.Cell, into Note) error {
	if err := json.Unmarshal(cell.Value, into); err != nil {
		return fmt.Errorf("the %s note in row %x: %w", cell.Family, cell.Row, err)
	}
	return nil
}
