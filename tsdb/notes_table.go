package tsdb

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/tsdb/internal/index"
)

const notesTableName = "tsdb_notes"

const (
	annotationFamily = "annotation"
	nameMetaFamily   = "name"
	seriesMetaFamily = "series"
)

type notesTable struct {
	table *colstore.Table
	// annotated is false while there is no annotation, which spares queries a scan.
	annotated atomic.Bool

	changing sync.Mutex
	changes  uint64 // that this node has made
}

func (n *notesTable) open(store *colstore.Store) (err error) {
	n.table, err = index.EnsureTable(store, colstore.TableSchema{
		Name: notesTableName, Families: []colstore.FamilySchema{{Name: annotationFamily}, {Name: nameMetaFamily}, {Name: seriesMetaFamily}},
	})
	if err != nil {
		return err
	}
	if store.Run() != (colstore.Run{}) { // any node may add one
		n.annotated.Store(true)
		return nil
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

// noteCell is a note as it is stored.
type noteCell struct {
	Family     string
	Row, Value []byte
}

func (c noteCell) decode(into Note) error {
	if err := json.Unmarshal(c.Value, into); err != nil {
		return fmt.Errorf("the %s note in row %x: %w", c.Family, c.Row, err)
	}
	return nil
}

// notesRevision differs after every change of notes, and after the home has moved.
type notesRevision struct{ Epoch, Changes uint64 }

// revision must be called with n.changing held.
func (n *notesTable) revision(db *DB) notesRevision {
	r := notesRevision{Changes: n.changes}
	if db.Clustered() {
		_, r.Epoch = db.store.Placement().Owner(metaTable, nil)
	}
	return r
}

var notesRevisionAtHome = homeMethod[nothing, notesRevision]{"tsdb.notesRevision", func(db *DB, _ context.Context, _ nothing) (notesRevision, error) {
	db.notes.changing.Lock()
	defer db.notes.changing.Unlock()
	return db.notes.revision(db), nil
}}

// notesChange stores the cells that have a value, and deletes the others.
type notesChange struct {
	Cells []noteCell
	// At, unless it is nil, is the only revision in which the change may be made.
	At *notesRevision
}

func (c *notesChange) remove(note Note) error {
	family, row, err := note.place()
	c.Cells = append(c.Cells, noteCell{Family: family, Row: row})
	return err
}

var changeNotesAtHome = homeMethod[notesChange, bool]{"tsdb.changeNotes", (*DB).changeNotes}

func (db *DB) changeNotes(ctx context.Context, change notesChange) (made bool, _ error) {
	n := &db.notes
	n.changing.Lock()
	defer n.changing.Unlock()
	if change.At != nil && *change.At != n.revision(db) {
		return false, nil
	}
	n.changes++
	batch := db.store.NewBatch()
	for _, cell := range change.Cells {
		if cell.Value == nil {
			batch.Mutate(n.table, colstore.NewMutation(cell.Row).DeleteFamily(cell.Family))
			continue
		}
		if cell.Family == annotationFamily {
			n.annotated.Store(true)
		}
		batch.Mutate(n.table, colstore.NewMutation(cell.Row).PutAt(cell.Family, nil, 0, cell.Value))
	}
	return true, batch.Commit(ctx)
}

// noteRows is some rows of one family or, if that is empty, of all.
type noteRows struct {
	Family string
	Keys   colstore.KeyRange
}

// notePage is whole rows. Next is the first that was left out, or nil.
type notePage struct {
	Cells []noteCell
	Next  []byte
}

const notePageBytes = 1 << 20

var readNotesAtHome = homeMethod[noteRows, notePage]{"tsdb.readNotes", (*DB).readNotes}

func (db *DB) readNotes(_ context.Context, rows noteRows) (page notePage, _ error) {
	var families colstore.Selection
	if rows.Family != "" {
		families = wholeFamily(rows.Family)
	}
	scanner, err := db.notes.table.Scan(families, rows.Keys)
	if err != nil {
		return page, err
	}
	defer scanner.Close()
	for size := 0; page.Next == nil && scanner.Next(); {
		cell := scanner.Cell()
		if size > notePageBytes && !bytes.Equal(cell.Row, page.Cells[len(page.Cells)-1].Row) {
			page.Next = bytes.Clone(cell.Row)
		} else {
			page.Cells = append(page.Cells, noteCell{cell.Family, bytes.Clone(cell.Row), bytes.Clone(cell.Value)})
			size += len(cell.Row) + len(cell.Value)
		}
	}
	return page, scanner.Err()
}
