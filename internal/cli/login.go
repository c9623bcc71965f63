package cli

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/halitedb/halite/colstore/remote"
	"github.com/halitedb/halite/internal/cli/internal/client"
	"github.com/halitedb/halite/internal/tlsfiles"
)

const maxSecretSize = 4 << 10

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

// DialTables returns a client of the server's tables, which must be closed.
func (e Env) DialTables(ctx context.Context) (*remote.Client, error) {
	c, err := e.credentials(ctx)
	if err != nil {
		return nil, err
	}
	options := []remote.Option{remote.WithTLS(c.TLS)}
	if c.User != "" {
		options = append(options, remote.WithPassword(c.User, c.Password))
	} else if c.Token != "" {
		options = append(options, remote.WithToken(c.Token))
	}
	tables, err := remote.Dial(e.Addr, options...)
	if err != nil {
		return nil, fmt.Errorf("--addr: %w", err)
	}
	return tables, nil
}

// terminal returns standard input if it is one, or else nil.
func (e Env) terminal() *os.File {
	if in, ok := e.Stdin.(*os.File); ok && term.IsTerminal(int(in.Fd())) {
		return in
	}
	return nil
}

// askSecret reads a line at the terminal without showing it.
func (e Env) askSecret(ctx context.Context, prompt string) (string, error) {
	fd := int(e.terminal().Fd())
	// In raw mode Ctrl-C is a key that ends the line, so the echo always comes back.
	before, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	restore := func() { _ = term.Restore(fd, before) }
	defer restore()
	defer context.AfterFunc(ctx, restore)()
	secret, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{e.Stdin, e.Stderr}, "").ReadPassword(prompt + ": ")
	if errors.Is(err, io.EOF) {
		err = errors.New("no password was given")
	}
	return secret, cmp.Or(ctx.Err(), err)
}

// newPassword asks twice at a terminal, and otherwise reads standard input.
func (e Env) newPassword(ctx context.Context, user string) (string, error) {
	if e.terminal() == nil {
		return readSecret(e.Stdin, "standard input")
	}
	password, err := e.askSecret(ctx, "New password of "+user)
	if err != nil {
		return "", err
	}
	again, err := e.askSecret(ctx, "Again")
	if err == nil && again != password {
		err = errors.New("the two passwords differ")
	}
	return password, err
}

// ReadSecretFile returns the password or token that a file holds.
func ReadSecretFile(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readSecret(file, name)
}

// readSecret reads one line, and passes over the space around it as Prometheus does.
func readSecret(r io.Reader, source string) (string, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxSecretSize))
	tooLong := len(text) == maxSecretSize
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF")))
	switch {
	case err != nil:
		return "", err
	case tooLong:
		return "", fmt.Errorf("%s is too long for a password or token", source)
	case len(text) == 0:
		return "", fmt.Errorf("%s is empty, and should hold the password or token", source)
	case !utf8.Valid(text) || bytes.ContainsRune(text, 0):
		return "", fmt.Errorf("%s is not text in UTF-8", source)
	case bytes.ContainsAny(text, "\r\n"):
		return "", fmt.Errorf("%s has more than one line, and should hold only the password or token", source)
	}
	return string(text), nil
}
