package storage

import "os"

// A sync that changes a file's size or block map also commits the file system's
// journal, which more than doubles its cost. So a log is extended with zeros
// ahead of its end, in growing steps, and records overwrite them.
const (
	minLogStep = 64 << 10
	maxLogStep = 2 << 20
)

var zeros [minLogStep]byte

type dirLog struct {
	file        *os.File
	end, zeroed int64
}

func (l *dirLog) Write(p []byte) (int, error) {
	n, err := l.file.WriteAt(p, l.end)
	l.end += int64(n)
	if err == nil && l.end > l.zeroed {
		l.zeroAhead()
	}
	return n, err
}

// zeroAhead may fail, as on a full disk, at no cost but speed.
func (l *dirLog) zeroAhead() {
	target := l.end + min(max(l.end, minLogStep), maxLogStep)
	for l.zeroed = l.end; l.zeroed < target; {
		n, err := l.file.WriteAt(zeros[:minLogStep-l.zeroed%minLogStep], l.zeroed)
		if l.zeroed += int64(n); err != nil {
			return
		}
	}
}

func (l *dirLog) Sync() error { return syncData(l.file) }

func (l *dirLog) Close() error { return l.file.Close() }
