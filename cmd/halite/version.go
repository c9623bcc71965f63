package main

import (
	"fmt"

	"github.com/alecthomas/kong"

	"github.com/halitedb/halite/query/opentsdb/info"
)

type versionCommand struct{}

func (*versionCommand) Help() string {
	return `Prints the release, the git revision and the version of Go.

Example:

	halite version`
}

func (versionCommand) Run(k *kong.Context) error {
	_, err := fmt.Fprintln(k.Stdout, info.Version())
	return err
}
