package rest

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestScripts runs each file of testdata on a new store. A line is
//
//	METHOD PATH [BODY] [| Header: value]... => STATUS [ANSWER] [| Header: value]...
//
// ANSWER is the cells of a CellSet, or part of any other body. <text> is base64 in
// JSON, and SCANNER is the path of the last scanner. The method SCAN opens a
// scanner on "t" with the given filter, and gets its first batch.
func TestScripts(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			s := script{client: serve(t, newService(t))}
			for i, line := range strings.Split(string(text), "\n") {
				if request, expected, ok := strings.Cut(line, " => "); ok {
					s.check(fmt.Sprintf("%s:%d", file, i+1), s.send(request), encode(expected))
				} else {
					require.True(t, line == "" || line[0] == '#', line)
				}
			}
		})
	}
}

type script struct {
	*client
	scanner string
}

func (s *script) send(line string) answer {
	if filter, ok := strings.CutPrefix(line, "SCAN "); ok {
		if opened := s.send(`PUT /t/scanner {"filter":` + strconv.Quote(encode(filter)) + `}`); opened.status != 201 {
			return opened
		}
		line = "GET SCANNER"
	}
	parts := strings.Split(encode(line), " | ")
	words := append(strings.SplitN(parts[0], " ", 3), "")
	a, err := s.try(words[0], strings.Replace(words[1], "SCANNER", s.scanner, 1), words[2], parts[1:]...)
	require.NoError(s.t, err, line)
	if location := a.header.Get("Location"); location != "" {
		s.scanner = strings.TrimPrefix(location, s.base)
	}
	return a
}

func (s *script) check(where string, got answer, expected string) {
	parts := strings.Split(expected, " | ")
	status, body, _ := strings.Cut(parts[0], " ")
	switch {
	case !assert.Equal(s.t, status, strconv.Itoa(got.status), "%s: %s", where, got.body):
	case strings.HasPrefix(got.body, `{"Row":`):
		assert.Equal(s.t, body, strings.Join(got.cells(s.t), " "), where)
	case body == "":
		assert.Empty(s.t, got.body, where)
	default:
		assert.Contains(s.t, got.body, body, where)
	}
	for _, header := range parts[1:] {
		name, value, _ := strings.Cut(header, ": ")
		assert.Equal(s.t, value, got.header.Get(name), where)
	}
}
