// Package textfile reads the files that people hand to a command: plain or gzip,
// as lines, as a [Table] of tidied cells or as a [Sheet] of exact ones.
// It knows nothing of what they mean.
//
// Invariants:
//   - Line numbers are those that an editor shows.
//   - A fault in one line or row costs no other.
//   - Memory does not grow with the size of a file.
package textfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/internal/progress"
)

// StandardStream is the file name for standard input or output.
const StandardStream = "-"

// maxLine is the most bytes of a line that are kept.
const maxLine = 16<<20 - 1

// ErrEmpty is the fault of a file that holds nothing to read.
var ErrEmpty = errors.New("the file is empty")

// Check makes a mistyped name show now, not after hours of work on other files.
func Check(names []string) error {
	for _, name := range names {
		if name == StandardStream {
			continue
		}
		if info, err := os.Stat(name); err != nil {
			return fmt.Errorf("%s: %w", name, errors.Unwrap(err))
		} else if info.IsDir() {
			return fmt.Errorf("%s is a directory; name the files in it", name)
		}
	}
	return nil
}

// A File is open text.
type File struct {
	Name string // for messages
	*Lines
}

// Read passes the named file to use, as UTF-8 with any gzip and byte order mark
// undone, and shows on status how much has been read.
func Read(name string, stdin io.Reader, status *progress.Status, use func(File) error) error {
	src := stdin
	if name == StandardStream {
		name = "standard input"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		src = file
	}
	var size int64
	if file, ok := src.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			size = info.Size()
		}
	}
	status.BeginBytes(ingest.Excerpt([]byte(filepath.Base(name))), size)

	buffered := bufio.NewReaderSize(io.TeeReader(src, status), bufferSize)
	src = buffered
	var err error
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		src, err = gzip.NewReader(buffered)
	}
	lines := NewLines(transform.NewReader(src, unicode.BOMOverride(transform.Nop)), maxLine)
	lines.err = err
	return use(File{name, lines})
}

// A Problem is a fault in the input, and its place.
type Problem struct {
	Source string
	Line   int // 0 if no one line is to blame
	Err    error
}

// String is safe to print, whatever the input held.
func (p Problem) String() string { return message(p.Source, p.Line, p.Err.Error()) }

// Note returns a remark on the whole of f that is safe to print.
func (f File) Note(text string) string { return message(f.Name, 0, text) }

func message(source string, line int, text string) string {
	place := ingest.Excerpt([]byte(source))
	if line > 0 {
		place = fmt.Sprintf("%s:%d", place, line)
	}
	return place + ": " + ingest.Excerpt([]byte(text))
}

// Damage returns the problem that kept f from being read to its end, if any.
func (f File) Damage() (_ Problem, found bool) {
	return Problem{f.Name, f.read, fmt.Errorf("the file is incomplete or damaged: %w", f.Err())}, f.Err() != nil
}
