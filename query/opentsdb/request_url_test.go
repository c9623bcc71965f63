package opentsdb

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"
)

func TestTZIsTimezone(t *testing.T) {
	for _, query := range []string{"tz=Asia/Tokyo", "timezone=Asia/Tokyo", "tz=UTC&timezone=Asia/Tokyo"} {
		var args fasthttp.Args
		args.Parse(query)
		r, err := parseURL(&args, nil)
		require.NoError(t, err)
		require.Equal(t, "Asia/Tokyo", r.timezone, query)
	}
}
