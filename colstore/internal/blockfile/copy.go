package blockfile

import (
	"errors"
	"io"
)

// CopyTo writes the file to out, byte for byte, and fails at the first block
// that is damaged. It leaves the cache alone.
func (r *Reader) CopyTo(out io.Writer) error {
	w := NewWriter(out)
	for data, extra := 0, 0; data < len(r.data) || extra < len(r.extras); {
		isData := data < len(r.data) && r.data[data].offset == w.size
		blocks, next := r.extras, &extra
		if isData {
			blocks, next = r.data, &data
		}
		payload, err := r.read(&blocks[*next])
		if err != nil {
			return err
		}
		if isData {
			err = w.AddBlock(r.FirstKey(data), payload)
		} else {
			_, err = w.AddExtra(payload)
		}
		if err != nil {
			return err
		}
		*next++
	}
	if err := w.Finish(r.meta); err != nil {
		return err
	}
	if w.sum != r.sum {
		return r.Corrupt(nil, errors.New("its blocks are not those that its footer sums"))
	}
	return nil
}
