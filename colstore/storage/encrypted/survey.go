package encrypted

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/halitedb/halite/colstore/storage"
)

// The ways in which a storage may not suit its opener, besides [MissingKeyError].
var (
	ErrEncrypted    = errors.New("it is encrypted")
	ErrNotEncrypted = errors.New("it is not encrypted")
	ErrConverting   = errors.New("encrypting or decrypting it did not finish")
	ErrRewriting    = errors.New("rewriting it under the newest key did not finish")
)

// storeFileName matches the files of a store or a backup. Others are left alone.
var storeFileName = regexp.MustCompile(`^\d{8,}(-[0-9a-f]+)?\.[a-z]+$`)

// State is what a file's header says of it.
type State int

// The states of a file.
const (
	Plain State = iota
	Sealed
	// Unknown is that of a file whose header is torn or damaged.
	Unknown
)

// FileInfo describes a stored file.
type FileInfo struct {
	Name  string
	Size  int64
	State State
	Key   KeyID // if Sealed
}

// Survey is what can be told of a storage without a key.
type Survey struct {
	Files []FileInfo
	// Unfinished is nil, ErrConverting or ErrRewriting.
	Unfinished error
}

// TakeSurvey reads the header of each of a store's files.
func TakeSurvey(s storage.Storage) (*Survey, error) {
	names, err := s.List()
	if err != nil {
		return nil, err
	}
	survey := new(Survey)
	for _, name := range names {
		target, isDraft := strings.CutSuffix(name, draftSuffix)
		if !storeFileName.MatchString(target) {
			continue
		}
		if isDraft {
			survey.Unfinished = ErrRewriting
		}
		info, err := examine(s, name)
		if err != nil {
			return nil, err
		}
		survey.Files = append(survey.Files, info)
	}
	if slices.Contains(names, convertingMarker) {
		survey.Unfinished = ErrConverting
	}
	return survey, nil
}

func examine(s storage.Storage, name string) (FileInfo, error) {
	file, err := s.Open(name)
	if err != nil {
		return FileInfo{}, err
	}
	defer file.Close()
	h, err := readHeader(file, name)
	if err != nil {
		return FileInfo{}, err
	}
	info := FileInfo{Name: name, Size: file.Size()}
	switch err := h.check(name); {
	case err == nil:
		info.State, info.Key = Sealed, h.keyID()
	case !storage.IsDamage(err):
		return info, err
	case !errors.Is(err, errNoHeader):
		info.State = Unknown
	}
	return info, nil
}

// Has reports whether any file is in the given state.
func (s *Survey) Has(state State) bool {
	return slices.ContainsFunc(s.Files, func(f FileInfo) bool { return f.State == state })
}

func (s *Survey) isEncrypted() bool { return s.Has(Sealed) || s.Has(Unknown) }

// Check fails unless keys, which may be nil, are right for the storage. A plain
// file among encrypted ones passes here, and is damage to whoever opens it.
func (s *Survey) Check(keys *Keys) error {
	switch {
	case s.Unfinished != nil:
		return s.Unfinished
	case keys == nil && s.isEncrypted():
		return ErrEncrypted
	case keys != nil && s.Has(Plain) && !s.isEncrypted():
		return ErrNotEncrypted
	}
	return s.checkKeys(keys)
}

func (s *Survey) checkKeys(keys *Keys) error {
	for _, f := range s.Files {
		if f.State != Sealed {
			continue
		}
		if _, ok := keys.find(f.Key); !ok {
			return &MissingKeyError{File: f.Name, ID: f.Key}
		}
	}
	return nil
}

// Open returns s wrapped or, if keys is nil, as it is. It first checks every file's
// key, so that a store never starts its recovery with some of them.
func Open(s storage.Storage, keys *Keys) (storage.Storage, error) {
	survey, err := TakeSurvey(s)
	if err != nil {
		return nil, err
	}
	if err := survey.Check(keys); err != nil {
		return nil, err
	}
	if keys == nil {
		return s, nil
	}
	return Wrap(s, keys), nil
}
