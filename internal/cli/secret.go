package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/term"
)

const maxSecretSize = 4 << 10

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
