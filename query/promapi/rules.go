package promapi

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/query/internal/promkit"
)

// rules has none to list, but checks its filters as Prometheus does.
func rules(_ context.Context, _ *fasthttp.RequestCtx, f *promkit.Form) (answer, error) {
	_, err := f.NarrowSelectors()
	f.Refuse(err)
	if kind := strings.ToLower(f.Text("type")); kind != "" && kind != "alert" && kind != "record" {
		f.Check("type", fmt.Errorf("not supported value %q", kind))
	}
	if exclude := f.Text("exclude_alerts"); exclude != "" {
		if _, err := strconv.ParseBool(strings.ToLower(exclude)); err != nil {
			f.Check("exclude_alerts", fmt.Errorf("error converting exclude_alerts: %w", err))
		}
	}
	checkPage(f)
	if f.Err() != nil {
		return answer{}, f.Err()
	}
	return valueAnswer(object{"groups": []object{}}), nil
}

func checkPage(f *promkit.Form) {
	limit, token := f.Text("group_limit"), f.Text("group_next_token")
	switch n, err := strconv.ParseInt(limit, 10, 32); {
	case limit == "" && token == "":
	case limit == "":
		f.Check("group_next_token", errors.New("group_limit needs to be present in order to paginate over the groups"))
	case err != nil:
		f.Check("group_limit", fmt.Errorf("group_limit needs to be a valid number: %w", err))
	case n <= 0:
		f.Check("group_limit", errors.New("group_limit needs to be greater than 0"))
	case token != "":
		f.Check("group_next_token", fmt.Errorf("invalid group_next_token '%v'. were rule groups changed?", token))
	}
}

// targetMetadata, likewise, only checks its filters.
func targetMetadata(_ context.Context, _ *fasthttp.RequestCtx, f *promkit.Form) (answer, error) {
	readNumber(f, "limit")
	if text := f.Text("match_target"); text != "" {
		_, err := f.ParseSelector(text)
		f.Check("match_target", err)
	}
	if f.Err() != nil {
		return answer{}, f.Err()
	}
	return valueAnswer([]object{}), nil
}
