package remote

import (
	"crypto/tls"
	"encoding/base64"
)

// An Option tells [Dial] how to prove who the client is, or to check the server.
type Option func(*dialing)

type dialing struct {
	authorization string
	tls           *tls.Config
}

// WithPassword sends a user's name and password with every call.
func WithPassword(user, password string) Option {
	return func(d *dialing) {
		d.authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
	}
}

// WithToken sends a bearer token with every call.
func WithToken(token string) Option {
	return func(d *dialing) { d.authorization = "Bearer " + token }
}

// WithTLS sets the authorities to trust and the client's certificate. Unless config is
// nil, a bare HOST:PORT then means https, and an http URL is refused.
func WithTLS(config *tls.Config) Option { return func(d *dialing) { d.tls = config } }
