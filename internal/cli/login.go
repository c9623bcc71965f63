package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"strings"

	"github.com/halitedb/halite/internal/cli/internal/client"
	"github.com/halitedb/halite/internal/tlsfiles"
)

// Login says who runs a command. The zero value is nobody, without TLS.
type Login struct {
	User string
	// A file wins over a secret that is given as it is.
	Password, PasswordFile string
	Token, TokenFile       string
	TLS                    tlsfiles.Files
}

// credentials reads the files of the login, and asks for a password that it lacks.
func (e Env) credentials(ctx context.Context) (c client.Credentials, err error) {
	l := e.Login
	if c.TLS, err = l.tlsConfig(); err != nil {
		return c, err
	}
	switch {
	case l.User != "" && l.TokenFile != "":
		err = errors.New("give either --user or --token-file")
	case l.User == "" && l.TokenFile != "":
		c.Token, err = ReadSecretFile(l.TokenFile)
		c.Token = strings.TrimSpace(c.Token)
	case l.User == "" && l.PasswordFile != "":
		err = errors.New("--password-file needs --user")
	case l.User == "":
		c.Token = strings.TrimSpace(l.Token)
	case l.PasswordFile != "":
		c.Password, err = ReadSecretFile(l.PasswordFile)
	case l.Password != "":
		c.Password = l.Password
	case e.terminal() != nil:
		c.Password, err = e.askSecret(ctx, "Password of "+l.User)
	default:
		err = errors.New("--user needs --password-file, HALITE_PASSWORD, or a terminal to ask at")
	}
	c.User = l.User
	return c, err
}

func (l Login) tlsConfig() (*tls.Config, error) {
	if l.TLS == (tlsfiles.Files{}) {
		return nil, nil
	}
	return l.TLS.Client()
}
