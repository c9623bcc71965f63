package storage

import (
	"errors"
	"path/filepath"
	"testing"
)

func TestADirectoryHasOneUser(t *testing.T) {
	path := t.TempDir()
	first, err := OpenDir(path)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := OpenDir(path); !errors.Is(err, ErrLocked) {
		t.Errorf("a second OpenDir: %v", err)
	}
	_, _ = first.Create("left by a crash")
	_ = first.Close()
	second, err := OpenDir(path)
	if err != nil {
		t.Fatal(err)
	}
	defer second.Close()
	if left, _ := filepath.Glob(filepath.Join(path, "*"+partialSuffix)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
