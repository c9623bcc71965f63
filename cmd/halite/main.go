// Command halite is a time-series database that speaks the protocols of
// Prometheus and OpenTSDB.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
	kongcompletion "github.com/jotaen/kong-completion"
)

type commands struct {
	Serve   serveCommand   `cmd:"" help:"Run the server."`
	Demo    demoCommand    `cmd:"" help:"Run a throwaway server full of generated metrics."`
	Query   queryCommand   `cmd:"" help:"Evaluate PromQL on a running server."`
	Import  importCommand  `cmd:"" help:"Store files, or a Prometheus's history, in a running server."`
	Export  exportCommand  `cmd:"" help:"Write out the data of a running server."`
	Backup  backupCommand  `cmd:"" help:"Copy a running server's database to a directory, or update the copy."`
	Restore restoreCommand `cmd:"" help:"Make a data directory from a backup."`
	Shell   shellCommand   `cmd:"" help:"Run HBase shell commands on the tables of a running server."`
	Table   tableCommand   `cmd:"" help:"Import, export or count a wide-column table."`
	User    userCommand    `cmd:"" help:"Manage users, their passwords and their tokens."`
	Cluster clusterCommand `cmd:"" help:"Look at a running cluster."`
	Verify  verifyCommand  `cmd:"" help:"Check every file of a stopped server's data directory."`
	Repair  repairCommand  `cmd:"" help:"Set damaged files aside, so that the server starts again."`
	Key     keyCommand     `cmd:"" help:"Make or rotate encryption keys, or encrypt or decrypt a directory."`
	Version versionCommand `cmd:"" help:"Print the version."`

	Completion completionCommand `cmd:"" help:"Set up tab completion in bash, zsh or fish."`
}

func (*commands) Help() string {
	return `Examples:

	halite demo
	halite serve --data /var/lib/halite
	halite query 'sum by (job) (up)'`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills the process

	if len(os.Args) == 1 {
		os.Args = append(os.Args, "--help")
	}
	parser := kong.Must(&commands{},
		kong.Name("halite"),
		kong.Description("A time-series database that speaks the protocols of Prometheus and OpenTSDB."),
		kong.PostBuild(bindVariables),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	kongcompletion.Register(parser) // answers and exits if a shell is asking
	command, err := parser.Parse(os.Args[1:])
	parser.FatalIfErrorf(err)
	command.FatalIfErrorf(command.Run())
}
