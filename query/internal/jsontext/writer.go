// Package jsontext writes large JSON answers without reflection or copying.
//
// Invariants:
//   - Text that comes from users reaches an answer only through [AppendString].
//   - A number is written in the fewest digits that read back as the same one.
package jsontext

import "bufio"

// Writer appends text straight into a bufio.Writer's free space. After the
// first failed write it sends nothing more, and lists end early.
type Writer struct {
	// Buf is the text that has yet to be sent. Callers append to it.
	Buf []byte
	// FlushAt is the length of Buf from which More sends it. It is short enough
	// that one more item seldom outgrows Buf.
	FlushAt int

	w   *bufio.Writer
	err error
}

// NewWriter returns a Writer that is the only user of w until its last Flush.
func NewWriter(w *bufio.Writer) *Writer {
	return &Writer{Buf: w.AvailableBuffer(), FlushAt: w.Size() * 7 / 8, w: w}
}

// Flush sends Buf, and returns the first error that any write has met.
func (w *Writer) Flush() error {
	w.w.Write(w.Buf)
	w.err = w.w.Flush()
	w.Buf = w.w.AvailableBuffer()
	return w.err
}

// More is called between items. It makes room, and reports whether to go on.
func (w *Writer) More() bool {
	if len(w.Buf) >= w.FlushAt {
		_ = w.Flush() // kept in w.err
	}
	return w.err == nil
}

// Raw adds text that is JSON already.
func (w *Writer) Raw(s string) { w.Buf = append(w.Buf, s...) }

// String adds s in quotes.
func (w *Writer) String(s string) { w.Buf = AppendString(w.Buf, s) }

// List adds an array, for each item of which it calls write.
func List[E any](w *Writer, items []E, write func(E)) {
	w.Raw("[")
	for i := 0; i < len(items) && w.More(); i++ {
		w.Buf = AppendComma(w.Buf, i)
		write(items[i])
	}
	w.Raw("]")
}
