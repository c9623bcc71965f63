package main

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func linuxOnly(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the benchmark reads /proc")
	}
}

func TestHaliteAlone(t *testing.T) {
	linuxOnly(t)
	dir := t.TempDir()
	halite, results := filepath.Join(dir, "halite"), filepath.Join(dir, "results.json")
	out, err := exec.CommandContext(t.Context(), "go", "build", "-o", halite, "../halite").CombinedOutput()
	require.NoError(t, err, "%s", out)

	var text strings.Builder
	err = run(t.Context(), []string{
		"--halite", halite, "--skip-peer", "--scale=0.002", "--rounds=1", "--dir", dir, "--json", results,
		"steady", "telnet", "put", "import", "sparse",
	}, &text, io.Discard)
	require.NoError(t, err, text.String())
	require.Equal(t, 5, strings.Count(text.String(), "Every sample is held by Halite."))

	content, err := os.ReadFile(results)
	require.NoError(t, err)
	var all figures
	require.NoError(t, json.Unmarshal(content, &all))
	require.Len(t, all.Reports, 5)
	for _, report := range all.Reports {
		cost := map[string]float64{}
		for _, row := range report.Sections[0].Rows {
			cost[row.Name] = row.Values["Halite"]
		}
		for _, name := range []string{"wall time", "server CPU", "peak RSS", "disk"} {
			require.Positive(t, cost[name], "%s: %s", report.Workload, name)
		}
	}
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, left, 2, "the run's directory is still there")
}

func TestServerThatDiesIsReportedWithItsLog(t *testing.T) {
	linuxOnly(t)
	broken := filepath.Join(t.TempDir(), "halite")
	require.NoError(t, os.WriteFile(broken, []byte("#!/bin/sh\necho panic: unknown flag $6\nseq 2000\nexit 3\n"), 0o700))
	var text strings.Builder
	err := run(t.Context(), []string{"--halite", broken, "--halite-flag=--a=b,c", "--skip-peer", "--scale=0.001"}, &text, io.Discard)
	require.Error(t, err)
	require.Contains(t, text.String(), "PROBLEM: Halite: start: the server ended (exit status 3); from its log:\npanic: unknown flag --a=b,c")
}

func TestBadArguments(t *testing.T) {
	linuxOnly(t)
	for args, cause := range map[string]string{
		"":                                "name a peer",
		"--peer=./absent":                 "./absent",
		"--skip-peer nope":                `no workload "nope": choose from devops`,
		"--skip-peer put put":             "named twice",
		"--skip-peer --scale=0":           "scale 0",
		"--skip-peer --rounds=0":          "above zero",
		"--skip-peer --day=2999-01-01":    "a day that has ended",
		"--skip-peer real --capture=gone": "read capture: open gone",
	} {
		err := run(t.Context(), strings.Fields("--halite=true "+args), io.Discard, io.Discard)
		require.ErrorContains(t, err, cause, args)
	}
}
