package main

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/require"
)

func parse(t *testing.T, line string) (c commands, err error) {
	k, err := kong.New(&c, kong.PostBuild(bindVariables))
	require.NoError(t, err)
	_, err = k.Parse(strings.Fields(line))
	return c, err
}

func TestVariables(t *testing.T) {
	for name, value := range map[string]string{
		"MEMORY": "", "LISTEN": "", "SALT_BUCKETS": "", "MAX_FUTURE": "7d", "HA_REPLICA_LABEL": "r",
		"ADDR": "127.0.0.1:1", "QUERY_FORMAT": "csv", "QUERY_START": "1h", "FORMAT": "json", "START": "1h",
	} {
		t.Setenv("HALITE_"+name, value)
	}
	c, err := parse(t, "serve")
	require.NoError(t, err)
	require.Equal(t, "127.0.0.1:4242", c.Serve.Listen)
	require.Equal(t, "r", c.Serve.HAReplicaLabel)
	require.Equal(t, duration(7*24*time.Hour), c.Serve.MaxFuture)

	c, err = parse(t, "query up")
	require.NoError(t, err)
	require.Equal(t, "csv", c.Query.Format)
	require.True(t, c.Query.Start.Given())

	c, err = parse(t, "export")
	require.NoError(t, err)
	require.Equal(t, "127.0.0.1:1", c.Export.Addr)
	require.EqualValues(t, "halite", c.Export.Format)
	require.False(t, c.Export.Start.Given())
}

func TestZeroIsNoDefault(t *testing.T) {
	for _, flag := range []string{"--salt-buckets", "--query-timeout", "--max-future", "--ha-failover-timeout"} {
		_, err := parse(t, "serve "+flag+"=0")
		require.ErrorContains(t, err, flag)
	}
}

func TestRestoreTakesOneTarget(t *testing.T) {
	for _, flags := range []string{"", "--data d --storage s3://bucket/prefix"} {
		_, err := parse(t, "restore backup "+flags)
		require.ErrorContains(t, err, "--storage")
	}
}

func TestVersion(t *testing.T) {
	var out strings.Builder
	command, err := kong.Must(&commands{}, kong.Writers(&out, &out)).Parse([]string{"version"})
	require.NoError(t, err)
	require.NoError(t, command.Run())
	require.Regexp(t, `^halite .*revision .*go1`, out.String())
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	invocation, word := regexp.MustCompile(`(?m)(?:^\t|\| )halite ([^|<>#\n]*)`), regexp.MustCompile(`'[^']*'|\S+`)
	require.NoError(t, kong.Visit(kong.Must(&commands{}, kong.Name("halite")).Model, func(visited kong.Visitable, next kong.Next) error {
		node, ok := visited.(*kong.Node)
		if app, isRoot := visited.(*kong.Application); isRoot {
			node, ok = app.Node, true
		}
		if !ok {
			return nil
		}
		require.Contains(t, node.Detail, "\t"+node.FullPath(), "%s has no example", node.FullPath())
		for _, example := range invocation.FindAllStringSubmatch(node.Detail, -1) {
			args := word.FindAllString(example[1], -1)
			for i := range args {
				args[i] = strings.Trim(args[i], "'")
			}
			_, err := kong.Must(&commands{}).Parse(args)
			require.NoError(t, err, example[0])
		}
		return next(nil)
	}))
}
