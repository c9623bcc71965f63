package encrypted

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/text/encoding/unicode"
)

const (
	// maxKeyFileSize has room for thousands of keys.
	maxKeyFileSize = 1 << 20
	keyFilePreface = "# Halite encryption keys, the newest last. Without them the data cannot be read.\n"
)

// ReadKeyFile returns the keys in the file at path.
func ReadKeyFile(path string) (*Keys, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("key file: %w", err)
	}
	defer file.Close()
	_, keys, err := readKeys(file)
	return keys, err
}

func readKeys(file *os.File) (text []byte, keys *Keys, err error) {
	if text, err = io.ReadAll(io.LimitReader(file, maxKeyFileSize+1)); err != nil {
		return nil, nil, fmt.Errorf("key file: %w", err)
	}
	if len(text) > maxKeyFileSize {
		err = errors.New("it is larger than 1 MiB")
	} else if keys, err = ParseKeys(text); err == nil {
		return text, keys, nil
	}
	return text, nil, fmt.Errorf("key file %s: %w", file.Name(), err)
}

// AddKey durably adds a random key to the file at path, which it makes if need be.
// It only appends, so that neither a crash nor another call can cost a key.
func AddKey(path string, now time.Time) (id KeyID, err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return id, fmt.Errorf("key file: %w", err)
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	text, _, err := readKeys(file)
	if err != nil && !errors.Is(err, errNoKeys) {
		return id, err
	}
	if err := hideFromOthers(file); err != nil {
		return id, err
	}
	secret := make([]byte, keySize)
	rand.Read(secret)
	id = newKey(secret).id
	entry := fmt.Sprintf("\n# Key %s, made %s\n%x\n", id, now.UTC().Format(time.DateOnly), secret)
	if len(text) == 0 {
		entry = keyFilePreface + entry
	}
	if _, err := file.Write(encodeLike(text, entry)); err != nil {
		return id, err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return id, err
	}
	return id, errors.Join(file.Sync(), dir.Sync(), dir.Close())
}

// hideFromOthers leaves alone a file that was shared with a group only.
func hideFromOthers(file *os.File) error {
	info, err := file.Stat()
	if err != nil || info.Mode().Perm()&0o007 == 0 {
		return err
	}
	return file.Chmod(0o600)
}

// encodeLike keeps a file that an editor saved as UTF-16 in one encoding.
func encodeLike(text []byte, ascii string) []byte {
	for mark, order := range map[string]unicode.Endianness{"\xff\xfe": unicode.LittleEndian, "\xfe\xff": unicode.BigEndian} {
		if bytes.HasPrefix(text, []byte(mark)) {
			return infallible(unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().Bytes([]byte(ascii)))
		}
	}
	return []byte(ascii)
}
