// Package progress keeps a person informed while a command runs.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// Status is standard error: lines of text and, on a terminal, a progress bar
// below them. It is safe for concurrent use.
type Status struct {
	mu  sync.Mutex
	out io.Writer
	bar *progressbar.ProgressBar // nil while none is shown
}

// New returns a Status that writes to out.
func New(out io.Writer) *Status { return &Status{out: out} }

// Begin shows a bar that fills at total, or a spinner if total is not positive.
func (s *Status) Begin(title string, total int64) { s.begin(title, total, false) }

// BeginBytes is Begin for a count of bytes, which it shows with their rate.
func (s *Status) BeginBytes(title string, total int64) { s.begin(title, total, true) }

func (s *Status) begin(title string, total int64, bytes bool) {
	s.End()
	if file, ok := s.out.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return
	}
	if total <= 0 {
		total = -1
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bar = progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(s.out), progressbar.OptionSetDescription(title), progressbar.OptionShowBytes(bytes),
		progressbar.OptionSetWidth(20), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish())
}

// withBar changes the bar, if there is one. Failing to draw it harms nothing.
func (s *Status) withBar(change func(*progressbar.ProgressBar) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bar != nil {
		_ = change(s.bar)
	}
}

// Advance moves the bar on.
func (s *Status) Advance(n int64) {
	s.withBar(func(bar *progressbar.ProgressBar) error { return bar.Add64(n) })
}

// Write advances the bar by the length of p.
func (s *Status) Write(p []byte) (int, error) {
	s.Advance(int64(len(p)))
	return len(p), nil
}

// End removes the bar.
func (s *Status) End() {
	s.withBar(func(bar *progressbar.ProgressBar) error {
		s.bar = nil
		return bar.Clear()
	})
}

// Say prints a line above the bar.
func (s *Status) Say(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bar != nil {
		_ = s.bar.Clear() // under one lock with the line, so that no redraw comes between
	}
	fmt.Fprintln(s.out, line)
}
