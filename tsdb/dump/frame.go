package dump

import (
	"bytes"
	"errors"
	"fmt"
)

// Errors of a [Frame]. After ErrTruncated the following lines can still be read.
var (
	ErrNoHeader  = errors.New(`not a Halite export: it does not begin with {"halite_export":1}`)
	ErrTruncated = errors.New(`the export is incomplete: its last line, {"end":{...}}, is missing`)
)

// Frame follows the header and end lines of one export, or of several joined
// together, without decoding the lines between them. The zero value is ready.
type Frame struct {
	Totals Totals // what the end lines claim

	decoder     Decoder
	begun, open bool
}

// Next takes the next line, and reports whether it holds data.
func (f *Frame) Next(line []byte) (data bool, err error) {
	if len(bytes.TrimSpace(line)) == 0 {
		return false, nil
	}
	r := f.decodeBoundary(line)
	switch {
	case r.Kind == KindHeader && r.Version != Version:
		return false, fmt.Errorf("the export has format version %d, and this program reads version %d", r.Version, Version)
	case r.Kind == KindHeader:
		if f.open {
			err = ErrTruncated
		}
		f.begun, f.open = true, true
		return false, err
	case !f.begun:
		return false, ErrNoHeader
	case r.Kind == KindEnd:
		f.Totals.Add(r.Totals)
		f.open = false
		return false, nil
	}
	f.open = true // lines that follow an end line need another
	return true, nil
}

// decodeBoundary gives an empty record unless the line may be a header or an end.
func (f *Frame) decodeBoundary(line []byte) Record {
	const longest = 1 << 10
	if len(line) <= longest && (bytes.Contains(line, []byte(`"halite_export"`)) || bytes.Contains(line, []byte(`"end"`))) {
		// Joining files leaves their byte order marks in the middle.
		if r, err := f.decoder.Decode(bytes.TrimPrefix(line, []byte("\ufeff"))); err == nil {
			return *r
		}
	}
	return Record{}
}

// Close reports whether the input may end here.
func (f *Frame) Close() error {
	switch {
	case !f.begun:
		return ErrNoHeader
	case f.open:
		return ErrTruncated
	}
	return nil
}
