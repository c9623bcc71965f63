package main

import (
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// sharedFlags mean the same to every command that has them.
var sharedFlags = []string{"addr", "user", "password-file", "token-file", "ca-cert", "client-cert", "client-key", "key-file"}

// bindVariables gives each flag a variable. Those of serve, and the shared flags,
// are HALITE_FLAG. The rest are HALITE_COMMAND_FLAG, since one flag's name means
// different things to different commands.
func bindVariables(k *kong.Kong) error {
	for _, command := range k.Model.Leaves(false) {
		for _, flag := range command.Flags {
			name := flag.Name
			if command.Name != "serve" && !slices.Contains(sharedFlags, name) {
				name = command.Path() + "_" + name
			}
			name = "HALITE_" + strings.ToUpper(strings.NewReplacer("-", "_", " ", "_").Replace(name))
			flag.Envs, flag.Tag.Envs = []string{name}, []string{name}
			// Templates such as Compose's leave a variable empty to mean unset.
			if os.Getenv(name) == "" {
				if err := os.Unsetenv(name); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
