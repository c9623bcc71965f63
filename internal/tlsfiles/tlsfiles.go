// Package tlsfiles makes TLS configurations from PEM files.
package tlsfiles

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
)

// Files name one end's certificate chain and key, and the authorities that it trusts
// for the other end. Each may be empty.
type Files struct{ Cert, Key, CA string }

// contents are those of the Files, in their order.
type contents [3][]byte

func (f Files) read() (c contents, err error) {
	for i, name := range []string{f.Cert, f.Key, f.CA} {
		if name == "" {
			continue
		}
		if c[i], err = os.ReadFile(name); err != nil {
			return contents{}, err
		}
		c[i] = bytes.TrimPrefix(c[i], []byte("\uFEFF"))
	}
	return c, nil
}

func (f Files) parse(c contents) (own []tls.Certificate, authorities *x509.CertPool, _ error) {
	if (f.Cert == "") != (f.Key == "") {
		return nil, nil, errors.New("a certificate and its key must be given together")
	}
	if f.Cert != "" {
		pair, err := tls.X509KeyPair(c[0], c[1])
		if err != nil {
			return nil, nil, fmt.Errorf("certificate %s with key %s: %w", f.Cert, f.Key, err)
		}
		own = []tls.Certificate{pair}
	}
	if f.CA != "" {
		if authorities = x509.NewCertPool(); !authorities.AppendCertsFromPEM(c[2]) {
			return nil, nil, fmt.Errorf("%s holds no certificate in PEM form", f.CA)
		}
	}
	return own, authorities, nil
}

// Client returns a client's configuration. Without a CA it trusts the system's.
func (f Files) Client() (*tls.Config, error) {
	c, err := f.read()
	if err != nil {
		return nil, err
	}
	own, authorities, err := f.parse(c)
	if err != nil {
		return nil, err
	}
	return &tls.Config{Certificates: own, RootCAs: authorities}, nil
}

// Server returns a server's configuration, which follows changes to the files. With a
// CA, it verifies the certificates of the clients that have one.
func (f Files) Server(logger *slog.Logger) (*tls.Config, error) {
	r := &reloader{files: f, logger: logger}
	if err := r.reload(); err != nil {
		return nil, err
	}
	return &tls.Config{GetConfigForClient: r.current}, nil
}

// reloader reads the files at each handshake, which costs far more than that does.
type reloader struct {
	files  Files
	logger *slog.Logger

	mu      sync.Mutex
	loaded  contents
	config  *tls.Config
	failing bool
}

func (r *reloader) current(*tls.ClientHelloInfo) (*tls.Config, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.reload()
	if err != nil && !r.failing { // as between the renewal of a certificate and of its key
		r.logger.Warn("keeping the TLS certificates that were loaded before", "err", err)
	}
	r.failing = err != nil
	return r.config, nil
}

func (r *reloader) reload() error {
	c, err := r.files.read()
	if err != nil || r.config != nil && slices.EqualFunc(c[:], r.loaded[:], bytes.Equal) {
		return err
	}
	own, authorities, err := r.files.parse(c)
	if err != nil {
		return err
	}
	// A resumed session could outlast the authority that let it in.
	r.loaded, r.config = c, &tls.Config{Certificates: own, ClientCAs: authorities, SessionTicketsDisabled: true}
	if authorities != nil {
		r.config.ClientAuth = tls.VerifyClientCertIfGiven
	}
	return nil
}
