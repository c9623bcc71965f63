package main

import (
	"os"

	"github.com/halitedb/halite/internal/cli"
	"github.com/halitedb/halite/internal/tlsfiles"
)

const timeHelp = `A TIME is RFC 3339 (2026-03-01T12:00:00Z), a date (2026-03-01 or 20260301, in UTC), Unix seconds or milliseconds, "now", or how long ago (90m, 7d).`

// serverFlags is what the commands that talk to a running server share.
type serverFlags struct {
	Addr string `default:"127.0.0.1:4242" placeholder:"ADDR" help:"The server, as HOST:PORT or a URL (default: ${default})."`

	User         string `group:"Logging in" placeholder:"NAME" help:"Log in as this user, whose password is in --password-file or HALITE_PASSWORD, or is asked for."`
	PasswordFile string `group:"Logging in" placeholder:"FILE" help:"The file that holds the password of --user."`
	TokenFile    string `group:"Logging in" placeholder:"FILE" help:"Log in with the bearer token in this file (default: the one in HALITE_TOKEN)."`
	CACert       string `group:"Logging in" name:"ca-cert" placeholder:"FILE" help:"Use TLS, and trust these authorities (default for https://: the system's)."`
	ClientCert   string `group:"Logging in" placeholder:"FILE" help:"Use TLS, and log in with this certificate."`
	ClientKey    string `group:"Logging in" placeholder:"FILE" help:"The key of that certificate."`
}

func (f serverFlags) env() cli.Env {
	// Secrets have no flags, since every user of a machine can read a command line.
	login := cli.Login{
		User: f.User, PasswordFile: f.PasswordFile, Password: os.Getenv("HALITE_PASSWORD"),
		TokenFile: f.TokenFile, Token: os.Getenv("HALITE_TOKEN"),
		TLS: tlsfiles.Files{Cert: f.ClientCert, Key: f.ClientKey, CA: f.CACert},
	}
	return cli.Env{Addr: f.Addr, Login: login, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
}

type selectionFlags struct {
	Match []string `sep:"none" placeholder:"SELECTOR" help:"Take only the series that match this selector; may be repeated (default: all)."`
	Start cli.Time `placeholder:"TIME" help:"Take no sample before this time."`
	End   cli.Time `placeholder:"TIME" help:"Take no sample after this time."`
}
