package executor

import (
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzDecodeTask(f *testing.F) {
	f.Add([]byte{0, 2, 2, 0, 1, 1, 0, 0, 1, 2, 0, 1, 0, 1})
	f.Fuzz(func(t *testing.T, request []byte) {
		if task, err := decodeTask(request); err == nil && task.Groups != nil {
			require.Len(t, task.Groups.Of, len(task.Series))
			for group, members := range task.Groups.Members() {
				require.EqualValues(t, task.Groups.First[group], members[0])
			}
		}
	})
}

func FuzzFailure(f *testing.F) {
	l := Language{Errors: []error{io.EOF}}
	f.Add(l.encodeFailure(io.EOF))
	f.Add(l.encodeFailure(&PanicError{Value: "oops", Stack: []byte("here")}))
	f.Fuzz(func(t *testing.T, reply []byte) {
		err := l.failureIn(reply)
		if again := l.encodeFailure(err); again != nil {
			require.EqualError(t, l.failureIn(again), err.Error())
			require.Equal(t, errors.Is(err, io.EOF), errors.Is(l.failureIn(again), io.EOF))
		}
	})
}
