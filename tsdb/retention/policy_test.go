package retention

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/internal/fuzzkit"
)

func TestParseRules(t *testing.T) {
	for text, want := range map[string]string{
		`{env="dev"}=7d`: `[{env="dev"}=1w]`,
		` up = Forever `: `[{__name__="up"}=forever]`,
		`{a="1", b!~'}=2d,'}=36h; m{c="\""}=90d,`: `[{a="1",b!~"}=2d,"}=1d12h {c="\"",__name__="m"}=90d]`,
		"{\"sys.cpu\"}=1y\n{\"a b\"=`\\`}=1d":     `[{__name__="sys.cpu"}=1y {"a b"="\\"}=1d]`,
	} {
		rules, err := ParseRules(text)
		require.NoError(t, err, text)
		require.Equal(t, want, fmt.Sprint(rules))
	}
	for text, want := range map[string]string{
		``:             "SELECTOR=PERIOD",
		`{env="dev"}`:  "SELECTOR=PERIOD",
		`{env=dev}=7d`: "the selector {env=dev}",
		`{}=7d`:        "no matcher",
		`up=7`:         "a unit",
		`up=0`:         "positive",
		`up=7d junk`:   `"junk"`,
	} {
		_, err := ParseRules(text)
		require.ErrorContains(t, err, want, text)
	}
}

// FuzzParseRules checks that whatever parses can be stored and read back.
func FuzzParseRules(f *testing.F) {
	seeds := []string{
		`{a="1",b=~"x|y"}=7d m=forever`,
		`{"é"="\xff"}=1ms`,
		`{a!~"b",c!=""}=1y2w3h4m5s`,
	}
	fuzzkit.Text(f, seeds, func(t *testing.T, text string) {
		rules, err := ParseRules(text)
		if err != nil {
			return
		}
		policy := KeepAll().With(Change{Rules: rules})
		stored, err := json.Marshal(policy)
		require.NoError(t, err)
		var loaded Policy
		require.NoError(t, json.Unmarshal(stored, &loaded))
		require.Equal(t, policy.String(), loaded.String())
	})
}
