package encrypted

import (
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const keySize = 32

// KeyID names a key and is derived from it. It is no secret.
type KeyID [8]byte

func (id KeyID) String() string { return hex.EncodeToString(id[:]) }

type key struct {
	id     KeyID
	secret *[keySize]byte // a pointer, so that printing Keys does not show it
}

func newKey(secret []byte) key {
	k := key{secret: (*[keySize]byte)(secret)}
	k.id = KeyID(k.derive(nil, "halite key id", len(k.id)))
	return k
}

func (k key) derive(salt []byte, purpose string, size int) []byte {
	return infallible(hkdf.Key(sha256.New, k.secret[:], salt, purpose, size))
}

// Keys are the one or more keys of a key file.
type Keys struct{ all []key }

// MissingKeyError reports a file whose key is not among those given.
type MissingKeyError struct {
	File string
	ID   KeyID
}

func (e *MissingKeyError) Error() string {
	return fmt.Sprintf("file %s needs key %s, which is not in the key file", e.File, e.ID)
}

var errNoKeys = errors.New("it holds no key")

// ParseKeys reads a key file: a key on each line, in hex, the newest last. Its
// errors never quote the text.
func ParseKeys(data []byte) (*Keys, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, err
	}
	keys := new(Keys)
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), "\n") {
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		secret, err := hex.DecodeString(line)
		if err != nil || len(secret) != keySize {
			return nil, fmt.Errorf("line %d is neither a key of %d hexadecimal digits nor a comment after #", i+1, 2*keySize)
		}
		keys.all = append(keys.all, newKey(secret))
	}
	if len(keys.all) == 0 {
		return nil, errNoKeys
	}
	return keys, nil
}

// IDs lists the keys, the newest last.
func (k *Keys) IDs() (ids []KeyID) {
	for _, each := range k.all {
		ids = append(ids, each.id)
	}
	return ids
}

func (k *Keys) newest() key { return k.all[len(k.all)-1] }

func (k *Keys) find(id KeyID) (key, bool) {
	i := slices.IndexFunc(k.all, func(each key) bool { return each.id == id })
	if i < 0 {
		return key{}, false
	}
	return k.all[i], true
}
