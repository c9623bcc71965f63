package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"

	"github.com/prometheus/common/model"

	"github.com/halitedb/halite/internal/cli/internal/client"
	"github.com/halitedb/halite/internal/cli/internal/render"
	"github.com/halitedb/halite/internal/progress"
)

// defaultSteps is about how many steps a range has when none is given.
const defaultSteps = 250

// Query is a PromQL query: over a range if it has a Start, and otherwise at one Time.
type Query struct {
	Expr             string
	Time, Start, End Time
	Step             string // a duration, or seconds
	Format           string // a key of render.Formats
}

// Run prints the query's result.
func (q Query) Run(ctx context.Context, env Env) error {
	status := progress.New(env.Stderr)
	request, err := q.request()
	if err != nil {
		return err
	}
	server, err := env.connect(ctx, status)
	if err != nil {
		return err
	}
	var answer struct {
		Data            render.Result
		Warnings, Infos []string
	}
	err = server.read(ctx, request, func(body io.Reader) error {
		if err := json.NewDecoder(body).Decode(&answer); err != nil {
			return fmt.Errorf("cannot read the answer of %s: %w", server, err)
		}
		return nil
	})
	if refusal, ok := errors.AsType[*client.StatusError](err); ok && refusal.Status == http.StatusBadRequest {
		return fmt.Errorf("%w%s", err, quotingHint(q.Expr))
	}
	if err != nil {
		return err
	}
	for _, warning := range answer.Warnings {
		status.Say("warning: " + render.Text(warning))
	}
	for _, info := range answer.Infos {
		status.Say("info: " + render.Text(info))
	}
	if q.Format == "table" && answer.Data.IsEmpty() {
		status.Say("no data")
		return nil
	}
	return render.Formats[q.Format](env.Stdout, answer.Data)
}

func (q Query) request() (client.Request, error) {
	path, form := "/api/v1/query", url.Values{"query": {q.Expr}}
	switch {
	case q.Time.given && (q.Start.given || q.End.given || q.Step != ""):
		return client.Request{}, errors.New("use either --time, or --start with --end and --step")
	case q.Time.given:
		form.Set("time", seconds(q.Time.millis))
	case q.Start.given:
		span, _, err := Selection{Start: q.Start, End: Time{q.End.or(now().UnixMilli()), true}}.parse()
		if err != nil {
			return client.Request{}, err
		}
		path = "/api/v1/query_range"
		form.Set("start", seconds(span.From))
		form.Set("end", seconds(span.To))
		form.Set("step", q.Step)
		if q.Step == "" {
			form.Set("step", strconv.FormatInt(max(1, (span.To-span.From)/1000/defaultSteps), 10))
		}
	case q.End.given || q.Step != "":
		return client.Request{}, errors.New("--end and --step need --start; for one instant, use --time")
	}
	return client.Request{Path: path, Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}, Body: []byte(form.Encode())}, nil
}

// dottedName captures a name with a dot, and steps over strings, comments and numbers.
var dottedName = regexp.MustCompile(`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\x60[^\x60]*\x60|#.*|\d[\w.]*|([A-Za-z_]\w*(?:\.\w+)+)(\s*(?:=|![=~])~?\s*["'])?|\w+`)

// quotingHint shows how PromQL spells a name such as OpenTSDB's, if expr has one bare.
func quotingHint(expr string) string {
	for _, m := range dottedName.FindAllStringSubmatch(expr, -1) {
		switch name, isLabel := m[1], m[2] != ""; {
		case isLabel:
			return fmt.Sprintf("\nA label with a dot goes in quotes: {%q=\"value\"}", name)
		case name != "":
			return fmt.Sprintf("\nA metric with a dot goes in quotes and braces: {%q}", name)
		}
	}
	return ""
}

func seconds(millis int64) string { return model.Time(millis).String() }
