package target

import (
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/prometheus/procfs"
)

// Usage is what a process has cost since it started.
type Usage struct {
	CPU     time.Duration // user and system
	PeakRSS int64         // bytes
}

// Usage returns the cost so far, or the whole cost once the process has stopped.
func (p *Process) Usage() Usage {
	select {
	case <-p.exited:
		p.last.CPU = p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
	default:
		// A process that is just ending has nothing left to read, and then the last figures stand.
		now := usageOf(p.cmd.Process.Pid)
		p.last = Usage{max(p.last.CPU, now.CPU), max(p.last.PeakRSS, now.PeakRSS)}
	}
	total := p.last
	for _, node := range p.others {
		u := node.Usage()
		total = Usage{total.CPU + u.CPU, total.PeakRSS + u.PeakRSS}
	}
	return total
}

// OwnUsage returns the cost of the calling process.
func OwnUsage() Usage { return usageOf(os.Getpid()) }

// usageOf reads the peak from /proc, since the one that wait4 reports is never less than the parent's.
func usageOf(pid int) (u Usage) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return u
	}
	if stat, err := proc.Stat(); err == nil {
		u.CPU = time.Duration(stat.CPUTime() * float64(time.Second))
	}
	if status, err := proc.NewStatus(); err == nil {
		u.PeakRSS = int64(status.VmHWM)
	}
	return u
}

// DiskBytes adds up the sizes of the files that hold the samples, the index and the log.
func (p *Process) DiskBytes() (total int64, err error) {
	err = fs.WalkDir(os.DirFS(p.data), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains(p.program.scratch, path) {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err == nil && info.Mode().IsRegular() {
			total += info.Size()
		}
		return err
	})
	return total, err
}
