package colstore

import (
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

	files    []*output
	proposed bool // a manifest that names them may exist
}

// output is one file, first being written and then open.
type output struct {
	piece
	number uint64
	writer storage.Writer
	blocks *blockfile.Writer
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
	return err
}

// install commits a layout in which the outputs replace the inputs. adjust and
// installed may be nil; the latter is as for Store.edit.
func (o *outputs) install(inputs []*piece, adjust func(*layout), installed func()) error {
	var unused []*output
	o.proposed = true
	err := o.store.edit(func(next *layout) error {
		added := map[*Table][]*piece{}
		for _, p := range inputs {
			added[p.family.table] = nil
		}
		for _, f := range o.files {
			if next.has(f.family) {
				added[f.family.table] = append(added[f.family.table], new(f.piece))
			} else { // it ended while this was written
				unused = append(unused, f)
			}
		}
		for table, pieces := range added {
			if t := next.tables[table]; t != nil {
				next.tables[table] = t.replace(inputs, o.keys, pieces)
			}
		}
		if adjust != nil {
			adjust(next)
		}
		return nil
	}, installed)
	if err == nil {
		o.files, o.proposed = unused, false
	}
	return err
}

// discard removes the files, unless they were installed.
func (o *outputs) discard() {
	s := o.store
	for _, f := range o.files {
		if f.writer != nil {
			f.writer.Abort()
			continue
		}
		if f.file != nil {
			f.file.release()
		}
		if name := storeFileName(f.number, f.packed); o.proposed {
			s.editMu.Lock()
			s.manifests.superseded = append(s.manifests.superseded, name)
			s.editMu.Unlock()
		} else {
			s.deleteFile(name)
		}
	}
}
