package tsdb

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
)

// notASample is the kind of a pending sample that only carries an exemplar, which
// needs its series in the index all the same.
const notASample column.Kind = 0xff

// maxBatchAttachments is the size in bytes at which attachments end a batch.
const maxBatchAttachments = 8 << 20

// attachments are the cells that go with pending samples into the other families,
// in the same atomic batch: histograms' bodies, exemplars and start timestamps.
type attachments struct {
	list   []attachment // in the order of their samples
	values []byte       // end to end
	done   int          // how many of list are in a batch already
}

type attachment struct {
	family     *colstore.Family
	sample     int
	start, end int // in values
}

func (t *attachments) reset() { *t = attachments{list: t.list[:0], values: t.values[:0]} }

// attach gives the sample last appended a cell. values is the attachments' values
// with the cell's added.
func (a *Appender) attach(family *colstore.Family, values []byte) {
	t := &a.attached
	t.list, t.values = append(t.list, attachment{family, len(a.samples) - 1, len(t.values), len(values)}), values
}

// AppendStart gives the sample just appended, at t, the time when its counter
// began. Zero means unknown and is not stored; nor is that of a refused sample.
func (a *Appender) AppendStart(ref Ref, t, start int64) {
	if n := len(a.samples); start != 0 && n > 0 && a.samples[n-1].ref == ref && a.samples[n-1].time == t {
		a.attach(a.db.starts, binary.BigEndian.AppendUint64(a.attached.values, uint64(start)))
	}
}

// putAttachments adds to the batch those of the samples before end. If they are
// large it stops at an earlier end, which it returns.
func (a *Appender) putAttachments(end int) (int, error) {
	t := &a.attached
	var row, qualifier []byte
	handles := map[handleKey]*colstore.Handle{}
	for size := 0; t.done < len(t.list) && t.list[t.done].sample < end; t.done++ {
		cell := t.list[t.done]
		s, value := a.samples[cell.sample], t.values[cell.start:cell.end]
		if size += rowKeyLen + len(value); size > maxBatchAttachments {
			end = cell.sample + 1
		}
		entry := a.entries[s.ref]
		row, qualifier = rowPacking.AppendRowKey(row[:0], entry.handle.Key(), s.time), rowPacking.AppendQualifier(qualifier[:0], s.time)
		packed, number := handleKey{cell.family, entry}, column.Number{Kind: column.Empty}
		switch cell.family {
		case a.db.histograms:
			a.batch.PutAt(cell.family, row, qualifier, s.time, value)
			continue
		case a.db.exemplars:
			// The hash tells apart exemplars of one time, and makes a retry idempotent.
			qualifier = binary.BigEndian.AppendUint32(qualifier, uint32(xxhash.Sum64(value)))
			a.batch.PutAt(cell.family, row, qualifier, s.time, value)
			packed.family = a.db.exemplarTimes
		default:
			number = column.Number{Kind: column.Int, Bits: binary.BigEndian.Uint64(value)}
		}
		if handles[packed] == nil {
			handle, err := packed.family.Handle(entry.handle.Key())
			if err != nil {
				return 0, err
			}
			handles[packed] = &handle
		}
		a.batch.Append(handles[packed], s.time, number)
	}
	return end, nil
}

type handleKey struct {
	family *colstore.Family
	entry  *activeEntry
}
