// Package tlstest issues certificates for tests.
package tlstest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/internal/tlsfiles"
)

// Authority signs certificates.
type Authority struct {
	// File holds its own certificate.
	File string

	t           testing.TB
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// NewAuthority returns one that nothing trusts yet.
func NewAuthority(t testing.TB) *Authority {
	a := &Authority{t: t, key: newKey(t), certificate: &x509.Certificate{
		Subject: pkix.Name{CommonName: "test authority"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}}
	a.File = a.sign(a.certificate, a.key)
	return a
}

// Issue returns a certificate in that name, good for a client and for a server on
// 127.0.0.1, whose holder trusts the authority.
func (a *Authority) Issue(name string) tlsfiles.Files {
	key := newKey(a.t)
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(a.t, err)
	cert := a.sign(&x509.Certificate{Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}, key)
	return tlsfiles.Files{Cert: cert, Key: a.write("PRIVATE KEY", keyBytes), CA: a.File}
}

// Client returns the configuration of a client that trusts the authority, and has a
// certificate unless name is empty.
func (a *Authority) Client(name string) *tls.Config {
	files := tlsfiles.Files{CA: a.File}
	if name != "" {
		files = a.Issue(name)
	}
	config, err := files.Client()
	require.NoError(a.t, err)
	return config
}

func newKey(t testing.TB) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	return key
}

func (a *Authority) sign(template *x509.Certificate, key *ecdsa.PrivateKey) (file string) {
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	signed, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key)
	require.NoError(a.t, err)
	return a.write("CERTIFICATE", signed)
}

func (a *Authority) write(kind string, content []byte) (file string) {
	file = filepath.Join(a.t.TempDir(), "file.pem")
	require.NoError(a.t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}), 0o600))
	return file
}
