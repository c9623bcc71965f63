package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestReadSecret(t *testing.T) {
	for _, text := range []string{"a b", "a b\n", "\uFEFF a b\r\n\r\n"} {
		secret, err := readSecret(strings.NewReader(text), "file")
		require.NoError(t, err)
		require.Equal(t, "a b", secret)
	}
	for text, cause := range map[string]string{
		"\n": "is empty", "user\nsecret\n": "more than one line", "\xff\xfes\x00": "UTF-8",
		strings.Repeat("secret", maxSecretSize): "too long",
	} {
		_, err := readSecret(strings.NewReader(text), "file")
		require.ErrorContains(t, err, cause)
		require.NotContains(t, err.Error(), "secret")
	}
}
