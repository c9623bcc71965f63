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

func TestWithHalite(t *testing.T) {
	linuxOnly(t)
	halite := filepath.Join(t.TempDir(), "halite")
	out, err := exec.CommandContext(t.Context(), "go", "build", "-o", halite, "../halite").CombinedOutput()
	require.NoError(t, err, "%s", out)
	t.Run("time series", func(t *testing.T) { testTimeSeries(t, halite) })
	t.Run("gateways", func(t *testing.T) { testGateways(t, halite) })
}

func testGateways(t *testing.T, halite string) {
	results := filepath.Join(t.TempDir(), "results.json")
	var text strings.Builder
	err := run(t.Context(), []string{"--halite", halite, "--scale=0.01", "--json", results, "gateways"}, &text, io.Discard)
	require.NoError(t, err, text.String())
	times := readFigures(t, results).Reports[0].Sections[0]
	require.Len(t, times.Rows, 4)
	for _, row := range times.Rows {
		for _, door := range []string{"Go", "REST", "Thrift"} {
			require.Positive(t, row.Ratios[door], "%s through %s", row.Name, door)
		}
	}
}

func testTimeSeries(t *testing.T, halite string) {
	dir := t.TempDir()
	results := filepath.Join(dir, "results.json")
	var text strings.Builder
	err := run(t.Context(), []string{
		"--halite", halite, "--skip-peer", "--scale=0.002", "--rounds=1", "--dir", dir, "--json", results,
		"steady", "telnet", "put", "import", "sparse",
	}, &text, io.Discard)
	require.NoError(t, err, text.String())
	require.Equal(t, 5, strings.Count(text.String(), "Every sample is held by Halite."))

	all := readFigures(t, results)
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
	require.Len(t, left, 1, "the run's directory is still there")
}

func TestYCSB(t *testing.T) {
	linuxOnly(t)
	dir := t.TempDir()
	results := filepath.Join(dir, "results.json")
	var text strings.Builder
	err := run(t.Context(), []string{"--scale=0.005", "--dir", dir, "--json", results, "ycsb"}, &text, io.Discard)
	require.NoError(t, err, text.String())
	require.Contains(t, text.String(), "Every read was answered rightly by Halite and Pebble.")
	times := readFigures(t, results).Reports[0].Sections[0]
	require.Len(t, times.Rows, 7)
	for _, row := range times.Rows {
		require.Positive(t, row.Ratios["Pebble"], row.Name)
	}

	text.Reset()
	require.NoError(t, run(t.Context(), []string{"--scale=0.001", "--skip-peer", "--profile", dir, "ycsb"}, &text, io.Discard))
	require.NotContains(t, text.String(), "Pebble")
	require.FileExists(t, filepath.Join(dir, "ycsb-wide-scan", "000.pprof"))
}

func TestHaliteIsBuiltWithoutPebble(t *testing.T) {
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../halite").Output()
	require.NoError(t, err)
	require.Contains(t, string(packages), "halite/colstore\n")
	require.NotContains(t, string(packages), "cockroachdb")
}

func readFigures(t *testing.T, path string) (all figures) {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(content, &all))
	return all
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
		"--halite= --skip-peer":           "name the halite binary",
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
