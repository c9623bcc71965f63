package colstore

import (
	"slices"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/blockfile"
	"github.com/halitedb/halite/colstore/storage"
)

// outputs are the files of one flush or compaction, until a manifest names them.
type outputs struct {
	store   *Store
	keys    KeyRange
	seq     uint64
	written int64
	// run wrote or read the data, so only its regions can have any. A load leaves it 0.
	run uint64

	files    []*output
	proposed bool // a manifest that names them may exist
}

// output is one file, first being written and then open.
type output struct {
	piece
	number uint64
	writer storage.Writer
	blocks *blockfile.Writer
	named  bool // by a durable manifest
}

func (o *outputs) create(on shelf) (*output, error) {
	number := o.store.nextFile.Add(1) - 1
	writer, err := o.store.options.Storage.Create(storeFileName(number, on.packed))
	if err != nil {
		return nil, err
	}
	file := &output{
		piece:  piece{shelf: on, keys: o.keys, seq: o.seq, pieceFacts: pieceFacts{Times: column.NoTime(), Written: o.written}},
		number: number, writer: writer, blocks: blockfile.NewWriter(writer),
	}
	o.files = append(o.files, file)
	o.store.holdFile(number, 1)
	return file, nil
}

// commit makes a finished file durable, and opens it.
func (o *outputs) commit(f *output) (err error) {
	f.Bytes = f.blocks.Size()
	writer := f.writer
	f.writer, f.blocks = nil, nil
	defer writer.Abort()
	if err = writer.Commit(); err == nil {
		f.file, err = o.store.openFile(f.number, f.packed)
	}
	if err == nil {
		f.file.retain()
	}
	return err
}

// install commits a layout in which the outputs replace the inputs. prepare, if not
// nil, begins the edit. If another run has changed the inputs it fails with errStale.
func (o *outputs) install(inputs []*piece, prepare func(next *layout) error) error {
	var named []*output
	o.proposed = true
	err := o.store.edit(func(next *layout) error {
		if named = nil; prepare != nil {
			if err := prepare(next); err != nil {
				return err
			}
		}
		added := map[*Table][]*piece{}
		for _, p := range inputs {
			table := p.family.table
			if t := next.tables[table]; next.has(p.family) && (!slices.Contains(t.pieces, p) || !o.store.ownsPiece(t, p)) {
				return errStale
			}
			added[table] = nil
		}
		for _, f := range o.files {
			if table := f.family.table; next.has(f.family) { // unless it ended while this was written
				added[table] = next.tables[table].appendCut(added[table], new(f.piece), func(owner uint64) bool { return o.run == 0 || owner == o.run })
				named = append(named, f)
			}
		}
		for table, pieces := range added {
			if t := next.tables[table]; t != nil {
				next.tables[table] = t.replace(inputs, o.keys, pieces)
			}
		}
		return nil
	}, nil)
	if err == nil {
		for _, f := range named {
			f.named = true
		}
		o.proposed = false
	}
	return err
}

// discard removes the files, unless they were installed. A shared store leaves those
// that it has offered to a manifest for CollectFiles.
func (o *outputs) discard() {
	s := o.store
	for _, f := range o.files {
		if f.file != nil {
			f.file.release()
		}
		switch name := storeFileName(f.number, f.packed); {
		case f.writer != nil:
			f.writer.Abort()
		case f.named:
		case !o.proposed:
			s.deleteFile(name)
		case s.shared == nil:
			s.editMu.Lock()
			s.manifests.superseded = append(s.manifests.superseded, name)
			s.editMu.Unlock()
		}
		s.holdFile(f.number, -1)
	}
	o.files = nil
}

// setSeq ranks the outputs, for a manifest that is yet to name them.
func (o *outputs) setSeq(seq uint64) {
	for _, f := range o.files {
		f.seq = seq
	}
}
