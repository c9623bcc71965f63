package encrypted

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/halitedb/halite/colstore/storage"
)

const keyRecordVersion = 1

// keyRecord says which keys the users of a shared storage must have. Records are
// numbered from 1 and never deleted, and the last one counts.
type keyRecord struct {
	Version uint32  `json:"version"`
	Keys    []KeyID `json:"keys"` // the last encrypts new files; with none, they are plain

	number int // 0 if it is not stored yet
}

func keyRecordName(number int) string { return fmt.Sprintf(".keys-%08d", number) }

// MarshalText implements encoding.TextMarshaler.
func (id KeyID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *KeyID) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(id)) {
		return fmt.Errorf("%q is not a key's ID", text)
	}
	_, err := hex.Decode(id[:], text)
	return err
}

func decodeKeyRecord(name string, data []byte) (r keyRecord, err error) {
	if err := json.Unmarshal(data, &r); err != nil {
		return r, &storage.CorruptionError{File: name, Cause: err}
	}
	if r.Version != keyRecordVersion {
		return r, &storage.VersionError{File: name, Version: r.Version, Known: keyRecordVersion}
	}
	return r, nil
}

func readKeyRecord(s storage.Storage) (last keyRecord, err error) {
	for number := 1; ; number++ {
		data, err := storage.ReadFile(s, keyRecordName(number))
		if errors.Is(err, fs.ErrNotExist) {
			return last, nil
		} else if err != nil {
			return last, err
		}
		if last, err = decodeKeyRecord(keyRecordName(number), data); err != nil {
			return last, err
		}
		last.number = number
	}
}

func (r keyRecord) check(keys *Keys) error {
	switch {
	case keys == nil && len(r.Keys) > 0:
		return ErrEncrypted
	case keys != nil && len(r.Keys) == 0:
		return ErrNotEncrypted
	}
	for _, id := range r.Keys {
		if _, ok := keys.find(id); !ok {
			return fmt.Errorf("it needs key %s, which is not in the key file", id)
		}
	}
	return nil
}

// putNext stores the record that follows r, in which the newest of keys encrypts new files.
func (r keyRecord) putNext(s storage.Storage, keys *Keys) error {
	next := keyRecord{Version: keyRecordVersion, Keys: []KeyID{}}
	if keys != nil {
		newest := keys.newest().id
		next.Keys = append(slices.DeleteFunc(slices.Clone(r.Keys), func(id KeyID) bool { return id == newest }), newest)
	}
	return storage.WriteFile(s, keyRecordName(r.number+1), append(infallible(json.Marshal(next)), '\n'))
}

// settleKeyRecord returns the record that counts, once it has checked keys against it.
// If there is none it makes the first, from whatever files are there.
func settleKeyRecord(s storage.Storage, keys *Keys) (keyRecord, error) {
	r, err := readKeyRecord(s)
	if err != nil {
		return r, err
	}
	if r.number == 0 {
		// Another user may be first, and its files may then fail the survey.
		failure := putFirstKeyRecord(s, keys)
		if r, err = readKeyRecord(s); err != nil || r.number == 0 {
			return r, errors.Join(failure, err)
		}
	}
	return r, r.check(keys)
}

func putFirstKeyRecord(s storage.Storage, keys *Keys) error {
	survey, err := TakeSurvey(s)
	if err != nil {
		return err
	}
	if err := survey.Check(keys); err != nil {
		return err
	}
	var found keyRecord
	for _, f := range survey.Files {
		if f.State == Sealed && !slices.Contains(found.Keys, f.Key) {
			found.Keys = append(found.Keys, f.Key)
		}
	}
	return found.putNext(s, keys)
}

// OpenShared is Open for a storage that several processes use at once. It checks keys
// against a record in the storage, and reads no other file. It writes with the key that
// the record names, so that a key can reach every process before any uses it.
func OpenShared(s storage.Storage, keys *Keys) (storage.Storage, error) {
	r, err := settleKeyRecord(s, keys)
	if err != nil {
		return nil, err
	}
	if keys == nil {
		return s, nil
	}
	current, _ := keys.find(r.Keys[len(r.Keys)-1])
	return Wrap(s, &Keys{append(slices.Clone(keys.all), current)}), nil
}

// SharedKeys returns the keys that OpenShared demands, the one that it writes with last.
func SharedKeys(s storage.Storage) ([]KeyID, error) {
	r, err := readKeyRecord(s)
	return r.Keys, err
}

// UseNewestKey has OpenShared write with the newest of keys from now on, and demand it.
func UseNewestKey(s storage.Storage, keys *Keys) error {
	r, err := readKeyRecord(s)
	if err != nil {
		return err
	}
	if r.number == 0 {
		return errors.New("there is no cluster here")
	}
	if err := r.check(keys); err != nil || r.Keys[len(r.Keys)-1] == keys.newest().id {
		return err
	}
	return r.putNext(s, keys)
}
