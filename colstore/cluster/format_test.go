package cluster

import (
	"bytes"
	"crypto/tls"
	"encoding/hex"
	"encoding/json"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/storage"
)

// CertificatesOfNewCluster is for the tests outside the package.
func CertificatesOfNewCluster(t *testing.T) []tls.Certificate {
	id, err := loadIdentity(storage.NewMemory())
	require.NoError(t, err)
	config, err := id.tlsConfig()
	require.NoError(t, err)
	return config.Certificates
}

func TestIdentityFormat(t *testing.T) {
	golden, err := os.ReadFile("testdata/" + IdentityFile)
	require.NoError(t, err)
	id, err := parseIdentity(golden)
	require.NoError(t, err)
	written, err := json.Marshal(id)
	require.NoError(t, err)
	assert.Equal(t, string(golden), string(written))

	_, err = parseIdentity(bytes.Replace(golden, []byte(":1"), []byte(":2"), 1))
	assert.ErrorAs(t, err, new(*storage.VersionError))
	_, err = parseIdentity(golden[:len(golden)-5])
	assert.ErrorAs(t, err, new(*storage.CorruptionError))
}

func TestRacingNodesAgreeOnAnIdentity(t *testing.T) {
	files, ids := storage.NewMemory(), make([]identity, 4)
	var arrived, done sync.WaitGroup
	arrived.Add(len(ids))
	files.SetFault(func(op, _ string) error {
		if op == "commit" {
			arrived.Done()
			arrived.Wait()
		}
		return nil
	})
	for i := range ids {
		done.Go(func() {
			var err error
			ids[i], err = loadIdentity(files)
			assert.NoError(t, err)
		})
	}
	done.Wait()
	for _, id := range ids {
		assert.Equal(t, ids[0], id)
	}
}

func TestFrameFormat(t *testing.T) {
	assert.Equal(t, "0203"+"05000000"+"0700000000000000"+"707574", hex.EncodeToString(header{frameCall, 5, 7, "put"}.append(nil)))
}

func FuzzDecoders(f *testing.F) {
	f.Add(append(header{frameCall, 5, 7, "put"}.append(nil), "hello"...))
	f.Add(header{frameReply, MaxMessageSize, 1, ""}.append(nil))
	f.Add([]byte(`{"message":"m","sentinels":["no such table"],"damage":{"file":"f"}}`))
	f.Add([]byte(`{"format":1,"id":"A","secret":"AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="}`))
	n := new(Node)
	n.CarryErrors(carriedErrors...)
	f.Fuzz(func(t *testing.T, data []byte) {
		require.Error(t, n.decodeError(data))
		if id, err := parseIdentity(data); err == nil {
			_, err = id.tlsConfig()
			require.NoError(t, err)
		}
		r := bytes.NewReader(data)
		h, err := readHeader(r, new(headerBuffer))
		if err != nil {
			return
		}
		if frame, err := readBody(r, h.append(nil), h.size); err == nil {
			require.Equal(t, data[:len(data)-r.Len()], frame)
		}
	})
}
