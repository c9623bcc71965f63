package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// status is standard error: lines of text and, on a terminal, a progress bar
// below them. It is safe for concurrent use.
type status struct {
	mu  sync.Mutex
	out io.Writer
	bar *progressbar.ProgressBar // nil while none is shown
}

// begin shows a bar that fills at total, or a spinner if total is not positive.
func (s *status) begin(title string, total int64, bytes bool) {
	s.end()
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
func (s *status) withBar(change func(*progressbar.ProgressBar) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bar != nil {
		_ = change(s.bar)
	}
}

func (s *status) advance(n int64) {
	s.withBar(func(bar *progressbar.ProgressBar) error { return bar.Add64(n) })
}

// Write advances the bar by the length of p.
func (s *status) Write(p []byte) (int, error) {
	s.advance(int64(len(p)))
	return len(p), nil
}

func (s *status) end() {
	s.withBar(func(bar *progressbar.ProgressBar) error {
		s.bar = nil
		return bar.Clear()
	})
}

func (s *status) say(line string) {
	s.withBar((*progressbar.ProgressBar).Clear)
	s.mu.Lock()
	defer s.mu.Unlock()
	fmt.Fprintln(s.out, line)
}
