package httpkit

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"
)

func growFully(t *testing.T, a *Answer) (err error) {
	for err == nil {
		err = a.Grow(t.Context())
	}
	return err
}

func TestAnswersGrowUpToTheirLimitAndTakeTurns(t *testing.T) {
	budget := NewBudget(100 << 20)
	budget.maxWait = 10 * time.Millisecond
	first, second := budget.NewAnswer(), budget.NewAnswer()
	require.EqualError(t, growFully(t, first), "the answer is too large: the limit is 32 MiB")
	require.Equal(t, 32<<20, first.Room())
	require.ErrorIs(t, growFully(t, second), ErrBusy)
	require.EqualValues(t, 1, budget.Refused())

	small := budget.NewAnswer()
	require.GreaterOrEqual(t, small.Room(), allowance)
	require.NoError(t, small.Close())

	first.Send(io.NopCloser(nil), 20<<20)
	require.ErrorIs(t, growFully(t, second), ErrAnswerTooLarge, "an answer that is being sent holds up no other")
	require.NoError(t, first.Close())
	require.NoError(t, second.Close())
	require.Zero(t, budget.Used())
}

func TestAnAnswerHoldsItsMemoryUntilItIsTakenOrCutOff(t *testing.T) {
	const size = 30 << 20 // more than sockets buffer
	f := func(sendTime time.Duration, client func(budget *Budget, address string)) {
		t.Helper()
		budget := NewBudget(100 << 20)
		budget.sendTime = sendTime
		client(budget, serveWithin(t, NewConnections(10), budget, func(rc *fasthttp.RequestCtx) {
			answer := AnswerOf(rc)
			_ = growFully(t, answer)
			rc.Response.SetBodyRaw(make([]byte, size))
			answer.Send(rc.Conn(), size)
		}))
		eventually(t, func() bool { return budget.Used() == 0 })
	}
	f(time.Minute, func(budget *Budget, address string) {
		conn := send(t, address, upload(1, 1))
		eventually(t, func() bool { return budget.Used() == size })
		requireStatus(t, http.StatusOK, conn)
	})
	f(200*time.Millisecond-size>>20*time.Second, func(budget *Budget, address string) {
		send(t, address, upload(1, 1))
		eventually(t, func() bool { return budget.Used() == size })
	})
}

func TestAnExtendedAnswerKeepsItsMemoryWhileItWaits(t *testing.T) {
	budget := NewBudget(100 << 20)
	first, second := budget.NewAnswer(), budget.NewAnswer()
	require.NoError(t, first.Extend(t.Context(), 10<<20, time.Minute))
	require.NoError(t, first.Extend(t.Context(), 1<<30, time.Minute))
	require.NoError(t, second.Extend(t.Context(), 10<<20, time.Minute))
	require.ErrorIs(t, second.Extend(t.Context(), 11<<20, time.Millisecond), ErrBusy)
	require.Equal(t, 10<<20, second.Room())
	require.EqualValues(t, answerExpansion*(32+10)<<20, budget.Used())
}
