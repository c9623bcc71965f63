package e2e_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/e2e/internal/harness"
)

func TestJavaScriptHBaseClientUsesREST(t *testing.T) {
	t.Parallel()
	halite := alone(t, "--rest", "127.0.0.1:0")
	javaScriptHBaseClientUsesREST(t, halite)
	halite.Stop()
}

func javaScriptHBaseClientUsesREST(t *testing.T, halite harness.Site) {
	port := halite.Server(1).AwaitOutput(`msg=listening door=rest address=\S+:(\d+)\s`)
	require.JSONEq(t, `{
		"versionFields": ["JVM", "Jersey", "OS", "REST", "Server"], "clusterVersion": "string", "liveNodes": `+strconv.Itoa(len(halite.Servers))+`,
		"families": [["personal data", "3", "false"], ["w", "1", "true"]], "listed": true, "regions": 1,
		"row": "/personal data:city=Bern /w:role=cook",
		"versions": "/personal data:city=Bern /personal data:city=Oslo",
		"times": "/personal data:city=Oslo",
		"glob": "b1/personal data:city=Lima b2/w:role=pilot",
		"scan": "a/1,é/personal data:city=Bern a/1,é/personal data:city=Oslo a/1,é/w:role=cook b1/personal data:city=Lima b2/w:role=pilot",
		"range": "b1/personal data:city=Lima",
		"filtered": "b1/personal data:city=Lima",
		"afterDeletes": "a/1,é/w:role=cook b2/w:role=pilot",
		"rowExists": [false, true], "dropSamples": 403, "tableExists": false
	}`, harness.RunNode(t, "testdata/hbase-js/session.js", port))
}
