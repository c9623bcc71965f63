package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
	"sync/atomic"
)

// profile keeps CPU profiles of the server in dir/name until stop is called, in place of those of an earlier run.
// The server must be told a profile's length beforehand, so it takes many short ones; pprof merges them.
func profile(ctx context.Context, server getter, dir, name string) (stop func() error) {
	dir = filepath.Join(dir, name)
	var stopped atomic.Bool
	record := func() error {
		if err := emptyProfileDir(dir); err != nil {
			return err
		}
		for n := 0; n == 0 || !stopped.Load(); n++ {
			body, err := server.Get(ctx, "/debug/pprof/profile?seconds=3")
			if err != nil {
				return err
			}
			if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("%03d.pprof", n)), body, 0o600); err != nil {
				return err
			}
		}
		return nil
	}
	done := make(chan error, 1)
	go func() { done <- record() }()
	return func() error {
		stopped.Store(true)
		if err := <-done; err != nil {
			return fmt.Errorf("profile: %w", err)
		}
		return nil
	}
}

// profileSelf is profile for this process.
func profileSelf(dir string) (stop func() error) {
	var recorded bytes.Buffer
	if err := errors.Join(emptyProfileDir(dir), pprof.StartCPUProfile(&recorded)); err != nil {
		pprof.StopCPUProfile()
		return func() error { return fmt.Errorf("profile: %w", err) }
	}
	return func() error {
		pprof.StopCPUProfile()
		return os.WriteFile(filepath.Join(dir, "000.pprof"), recorded.Bytes(), 0o600)
	}
}

func emptyProfileDir(dir string) error {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if ours, _ := filepath.Match("[0-9][0-9][0-9].pprof", entry.Name()); ours && err == nil {
			err = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	return err
}
