package main

import (
	"fmt"
	"strings"

	"github.com/prometheus/common/model"
)

// duration is the value of a flag such as --max-future 7d, spelled as a retention period is.
type duration model.Duration

func (d *duration) UnmarshalText(text []byte) error {
	parsed, err := model.ParseDuration(strings.TrimSpace(string(text)))
	if err != nil || parsed <= 0 {
		return fmt.Errorf("%q is not a duration: give a positive whole number and a unit, such as 30s, 1h30m or 7d", text)
	}
	*d = duration(parsed)
	return nil
}
