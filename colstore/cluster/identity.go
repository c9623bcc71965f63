package cluster

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"time"

	"github.com/halitedb/halite/colstore/storage"
)

// IdentityFile holds a cluster's ID and secret. docs/formats/cluster.md describes it.
const IdentityFile = "CLUSTER"

const identityFormat = 1

// protocol names the version of what nodes say to each other, for TLS to agree on.
const protocol = "halite-peer/1"

type identity struct {
	Format uint32 `json:"format"`
	ID     string `json:"id"`
	// Secret is the seed of the key that every node holds.
	Secret []byte `json:"secret"`
}

// loadIdentity reads the cluster's identity, which the first node makes.
func loadIdentity(files storage.Storage) (identity, error) {
	data, err := storage.ReadFile(files, IdentityFile)
	if errors.Is(err, fs.ErrNotExist) {
		id := identity{identityFormat, rand.Text(), make([]byte, ed25519.SeedSize)}
		rand.Read(id.Secret)
		data, _ = json.Marshal(id) // strings and numbers cannot fail
		if err = storage.WriteFile(files, IdentityFile, data); errors.Is(err, fs.ErrExist) {
			data, err = storage.ReadFile(files, IdentityFile)
		}
	}
	if err != nil {
		return identity{}, fmt.Errorf("the cluster's identity: %w", err)
	}
	return parseIdentity(data)
}

func parseIdentity(data []byte) (identity, error) {
	var id identity
	err := json.Unmarshal(data, &id)
	if id.Format > identityFormat {
		return identity{}, &storage.VersionError{File: IdentityFile, Version: id.Format, Known: identityFormat}
	}
	if err != nil || id.Format != identityFormat || id.ID == "" || len(id.Secret) != ed25519.SeedSize {
		// The decoder's error might quote the secret.
		return identity{}, &storage.CorruptionError{File: IdentityFile, Cause: errors.New("it is not a cluster's ID and secret")}
	}
	return id, nil
}

// tlsConfig serves both ends of a connection. Every node derives the same certificate
// from the secret, and trusts no other.
func (id identity) tlsConfig() (*tls.Config, error) {
	const name = "peer.halite.invalid"
	key := ed25519.NewKeyFromSeed(id.Secret)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		DNSNames:     []string{name},
		NotBefore:    time.Unix(0, 0),
		NotAfter:     time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage:     x509.KeyUsageDigitalSignature,
		ExtKeyUsage:  []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		NextProtos:   []string{protocol},
		ServerName:   name,
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key, Leaf: certificate}},
		RootCAs:      trusted,
		ClientCAs:    trusted,
		ClientAuth:   tls.RequireAndVerifyClientCert,

		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
	}, nil
}
