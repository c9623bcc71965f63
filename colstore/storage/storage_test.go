package storage

import (
	"bytes"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"testing"
)

func TestImplementationsKeepTheContract(t *testing.T) {
	dir, err := OpenDir(filepath.Join(t.TempDir(), "not", "yet"))
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	for name, s := range map[string]Storage{"dir": dir, "memory": NewMemory()} {
		t.Run(name, func(t *testing.T) {
			unfinished, _ := s.Create("unfinished")
			defer unfinished.Abort()
			log, _ := s.CreateLog("log")
			defer log.Close()
			_, _ = log.Write([]byte("ab"))
			_, _ = log.Write([]byte("c"))
			if err := errors.Join(log.Sync(), WriteFile(s, "a", []byte("first")), WriteFile(s, "b", nil), s.Delete("b")); err != nil {
				t.Fatal(err)
			}
			if err := WriteFile(s, "a", []byte("second")); !errors.Is(err, fs.ErrExist) {
				t.Errorf("a second commit of one name: %v", err)
			}
			if _, err := s.Open("b"); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("opening a deleted file: %v", err)
			}
			names, _ := s.List()
			a, _ := ReadFile(s, "a")
			logged, _ := ReadFile(s, "log")
			if !slices.Equal(names, []string{"a", "log"}) || string(a) != "first" || string(bytes.TrimRight(logged, "\x00")) != "abc" {
				t.Errorf("files %v; a holds %q and the log %.10q", names, a, logged)
			}
		})
	}
}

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
