package opentsdb

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fastjson"
)

// FuzzAppendParsed checks that all that the lenient parser takes comes back as JSON.
func FuzzAppendParsed(f *testing.F) {
	f.Add(`{"a\u0001":[NaN,-,1e,0.5,null,true,"\q\u0007` + "\xff" + `"],"b":{}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if v, err := fastjson.Parse(text); err == nil {
			echo := appendParsed(nil, v)
			require.True(t, json.Valid(echo), string(echo))
		}
	})
}
