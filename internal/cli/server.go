package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"

	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/remote"
	"github.com/halitedb/halite/internal/cli/internal/client"
	"github.com/halitedb/halite/internal/progress"
)

// server is the Halite that a command talks to.
type server struct{ *client.Client }

func (e Env) connect(ctx context.Context, status *progress.Status) (server, error) {
	credentials, err := e.credentials(ctx)
	if err != nil {
		return server{}, err
	}
	c, err := client.NewAs(e.Addr, credentials, status.Say)
	if err != nil {
		return server{}, fmt.Errorf("--addr: %w", err)
	}
	context.AfterFunc(ctx, c.CloseIdle)
	return server{c}, nil
}

// read sends a request, and passes the body of a successful answer to use.
func (s server) read(ctx context.Context, r client.Request, use func(body io.Reader) error) error {
	resp, err := s.Do(ctx, r)
	if err == nil {
		defer resp.Body.Close()
		err = use(resp.Body)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, client.ErrUnreachable), errors.Is(err, access.ErrUnauthenticated):
		return withServerHint(err)
	}
	return err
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

// withServerHint is for an error that means that no server let the command in.
func withServerHint(err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w\nName the authority that signed the server's certificate with --ca-cert", err)
	}
	if errors.Is(err, access.ErrDenied) {
		return err
	}
	if errors.Is(err, access.ErrUnauthenticated) {
		return fmt.Errorf("%w\nLog in with --user, --token-file or --client-cert", err)
	}
	return fmt.Errorf("%w\nStart Halite with \"halite serve\", or name its address with --addr or HALITE_ADDR", err)
}
