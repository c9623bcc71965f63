package storage

import (
	"os"
	"syscall"
)

// syncData leaves out the file's times, which would cost a journal commit.
func syncData(f *os.File) error {
	return os.NewSyscallError("fdatasync "+f.Name(), syscall.Fdatasync(int(f.Fd())))
}
