package main

import kongcompletion "github.com/jotaen/kong-completion"

type completionCommand struct{ kongcompletion.Completion }

func (*completionCommand) Help() string {
	return `Prints the line to put in the shell's start-up file, or with --code, what that line runs.

Examples:

	halite completion
	halite completion -c bash > ~/.local/share/bash-completion/completions/halite
	halite completion -c fish > ~/.config/fish/completions/halite.fish`
}
