// Package tabledump writes and reads the export of a wide-column table: JSON lines,
// of which the first describes the families, the last counts the cells, and each
// other is a cell. docs/table-import.md has the format.
//
// Invariants:
//   - A cell is read back with the bytes, timestamp and visibility that it was written with.
//   - An export that lacks a line is told from a whole one.
package tabledump

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/visibility"
)

const (
	// Magic starts every export.
	Magic = `{"halite_table":`
	// MaxLine holds the largest cell, whose bytes take at most two each.
	MaxLine = 2*(colstore.MaxRowKeySize+colstore.MaxCellSize+visibility.MaxLength) + 1<<10

	version = 1
)

// A Header is the first line of an export.
type Header struct {
	Version  int      `json:"halite_table"`
	Table    string   `json:"table"`
	Families []Family `json:"families"`
}

// A Family is what a table needs to hold the cells of an export.
type Family struct {
	Name     string `json:"name"`
	Versions int    `json:"versions"`
}

// A Writer writes one export.
type Writer struct {
	out  *bufio.Writer
	line []byte // spare
	// held are the lines of the latest column and timestamp, which the first keySize
	// bytes of each give. Only cells of different visibility share those.
	held    [][]byte
	keySize int
	cells   int64
}

// NewWriter starts an export, which is whole only once it is closed.
func NewWriter(dst io.Writer, table string, families []Family) (*Writer, error) {
	w := &Writer{out: bufio.NewWriterSize(dst, 256<<10)}
	return w, json.NewEncoder(w.out).Encode(Header{version, table, families})
}

// Write adds a cell. Cells that tie come from a scan newest first, and are written
// oldest first, so that an import leaves them in the same order.
func (w *Writer) Write(c *colstore.Cell) error {
	line := append(w.line[:0], '[')
	line = append(appendBytes(line, c.Row), ',')
	line = append(appendBytes(line, []byte(c.Family)), ',')
	line = append(appendBytes(line, c.Qualifier), ',')
	line = append(strconv.AppendInt(line, c.Timestamp, 10), ',')
	var err error
	if w.line = nil; len(w.held) > 0 && !bytes.Equal(line, w.held[0][:w.keySize]) {
		w.line = w.held[0]
		err = w.release()
	}
	w.keySize, line = len(line), appendBytes(line, c.Value)
	if c.Visibility != "" {
		line = appendBytes(append(line, ','), []byte(c.Visibility))
	}
	w.held = append(w.held, append(line, "]\n"...))
	w.cells++
	return err
}

func (w *Writer) release() (err error) {
	for _, line := range slices.Backward(w.held) {
		_, err = w.out.Write(line) // an error sticks
	}
	w.held = w.held[:0]
	return err
}

// Close ends the export.
func (w *Writer) Close() error {
	_ = w.release() // Flush reports it
	fmt.Fprintf(w.out, `{"end":{"cells":%d}}`+"\n", w.cells)
	return w.out.Flush()
}

// escapes holds what follows a backslash, for the bytes that need one.
var escapes = [256]byte{'"': '"', '\\': '\\', '\n': 'n', '\r': 'r', '\t': 't'}

// appendBytes adds text as a string, and anything else as base64.
func appendBytes(dst, b []byte) []byte {
	if !utf8.Valid(b) || bytes.ContainsFunc(b, func(r rune) bool { return r < ' ' && escapes[r] == 0 }) {
		return append(base64.StdEncoding.AppendEncode(append(dst, `{"base64":"`...), b), `"}`...)
	}
	dst = append(dst, '"')
	for _, c := range b {
		if escapes[c] != 0 {
			dst, c = append(dst, '\\'), escapes[c]
		}
		dst = append(dst, c)
	}
	return append(dst, '"')
}
