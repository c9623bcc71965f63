package ingest

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestGuardTurnsAPanicIntoAnError(t *testing.T) {
	var log strings.Builder
	err := NewRefusals(nil, slog.New(slog.NewTextHandler(&log, nil))).Guard("telnet", func() error { panic("a bug") })
	require.ErrorIs(t, err, errPanicked)
	require.Contains(t, log.String(), "a bug")
}
