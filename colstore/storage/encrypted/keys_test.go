package encrypted_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/halitedb/halite/colstore/storage/encrypted"
)

func TestKeyFilesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		oldKey + "\n" + newKey,
		"\ufeff# ours\r\n\r\n  " + oldKey + " # 2026\r\n\t" + strings.ToUpper(newKey) + "\r\n\r\n",
		oldKey + "\r" + newKey + "\r# no end of line",
		must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(oldKey + "\r\n" + newKey)),
	} {
		path := filepath.Join(t.TempDir(), "keys")
		check(os.WriteFile(path, []byte(text), 0o644))
		require.Equal(t, bothKeys.IDs(), must(encrypted.ReadKeyFile(path)).IDs())
		added := must(encrypted.AddKey(path, time.Now()))
		require.Equal(t, append(bothKeys.IDs(), added), must(encrypted.ReadKeyFile(path)).IDs())
		require.Zero(t, must(os.Stat(path)).Mode().Perm()&0o007)
	}
}

func TestABadKeyFileIsNeitherQuotedNorChanged(t *testing.T) {
	path, text := filepath.Join(t.TempDir(), "keys"), oldKey+"\n"+newKey[1:]
	check(os.WriteFile(path, []byte(text), 0o600))
	_, err := encrypted.AddKey(path, time.Now())
	require.ErrorContains(t, err, "line 2 is neither a key")
	require.NotContains(t, err.Error(), newKey[:8])
	require.Equal(t, text, string(must(os.ReadFile(path))))

	_, err = encrypted.ParseKeys([]byte("# " + oldKey))
	require.ErrorContains(t, err, "holds no key")
}

func FuzzParseKeys(f *testing.F) {
	f.Add([]byte("\ufeff# a\r\n" + oldKey + "\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if keys, err := encrypted.ParseKeys(text); err == nil {
			require.NotEmpty(t, keys.IDs())
		}
	})
}
