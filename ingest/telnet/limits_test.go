package telnet

import (
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/ingest/internal/ingesttest"
)

func TestSessionsGiveBackAllTheyHold(t *testing.T) {
	backend, budget := ingesttest.New(t), httpkit.NewBudget(64<<10)
	server := New(backend.DB, backend.Refusals, Options{Budget: budget})
	address, stop := ingesttest.ServeTelnet(t, server.ServeConn)
	lines := strings.Repeat("put m 1700000000 1 k=v\nput m bad 1\n", 5000)
	_, err := ingesttest.Converse(t, address, lines)
	require.NoError(t, err)
	require.EqualValues(t, 5000, backend.DB.Stats().SamplesAppended)
	_, _ = ingesttest.Converse(t, address, lines+"Host: cut off\n"+lines)

	stop()
	require.Zero(t, budget.Used())
	require.Zero(t, server.largeBuffers.Load())
	require.Zero(t, server.replyBytes.Load())
}

func TestDeniedPutIsNeverTakenForStored(t *testing.T) {
	backend := ingesttest.New(t)
	server := New(backend.DB, backend.Refusals, Options{Permit: func(_ net.Conn, need httpkit.Access) error {
		if need == httpkit.Write {
			return errors.New("no right to write")
		}
		return nil
	}})
	address, _ := ingesttest.ServeTelnet(t, server.ServeConn)
	_, err := ingesttest.Converse(t, address, "help\nput m 1700000000 1\n")
	require.Error(t, err)
	require.Zero(t, backend.DB.Stats().SamplesAppended)
	require.Equal(t, map[string]int{"telnet/denied": 1}, backend.Refused())
}
