package dashboards

import (
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	maxDashboards = 500
	maxSize       = 64 << 10 // of one, as JSON
	maxPanels     = 60
	maxVariables  = 10
	maxTitle      = 200 // characters
	gridColumns   = 12
)

var (
	validID       = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)
	validVariable = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_]*$`)

	kinds = []string{"graph", "stat", "table"}
	units = []string{"", "bytes", "bytes/s", "seconds", "ratio", "/s"}
)

// summary is a dashboard's entry in the list.
type summary struct {
	ID      string `json:"id"`
	Title   string `json:"title"`
	Builtin bool   `json:"builtin"`
}

type dashboard struct {
	summary
	// Version changes with each save. It is 0 before the first.
	Version int64 `json:"version"`
	layout
}

type layout struct {
	Variables []variable `json:"variables"`
	Panels    []panel    `json:"panels"`
}

// A variable offers the values that Label has among the series that Match selects.
type variable struct {
	Name  string `json:"name"`
	Label string `json:"label"`
	Match string `json:"match"`
}

type panel struct {
	Title  string `json:"title"`
	Query  string `json:"query"`
	Legend string `json:"legend"`
	Unit   string `json:"unit"`
	Kind   string `json:"kind"`
	Width  int    `json:"width"`
}

// parse reads and checks a dashboard. Any id in the text is ignored, so that a copy can be saved as it is.
func parse(id string, text []byte) (*dashboard, error) {
	d := new(dashboard)
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\ufeff"))))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(d); err != nil {
		return nil, fmt.Errorf("the dashboard cannot be read: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("text follows the end of the dashboard")
	}
	d.summary = summary{ID: id, Title: strings.TrimSpace(d.Title)}
	d.layout = layout{append([]variable{}, d.Variables...), append([]panel{}, d.Panels...)} // never null
	return d, d.validate()
}

func (d *dashboard) validate() error {
	switch {
	case !validID.MatchString(d.ID):
		return fmt.Errorf("the id %.80q must be up to 64 small letters, digits, - and _, and begin with a letter or digit", d.ID)
	case d.Title == "" || utf8.RuneCountInString(d.Title) > maxTitle:
		return fmt.Errorf("a dashboard needs a title of up to %d characters", maxTitle)
	case len(d.Panels) > maxPanels:
		return fmt.Errorf("the dashboard has %d panels, and the limit is %d", len(d.Panels), maxPanels)
	case len(d.Variables) > maxVariables:
		return fmt.Errorf("the dashboard has %d variables, and the limit is %d", len(d.Variables), maxVariables)
	}
	for i, v := range d.Variables {
		if err := v.validate(d.Variables[:i]); err != nil {
			return fmt.Errorf("variable %d: %w", i+1, err)
		}
	}
	for i, p := range d.Panels {
		if err := p.validate(); err != nil {
			return fmt.Errorf("panel %d: %w", i+1, err)
		}
	}
	return nil
}

func (v variable) validate(earlier []variable) error {
	switch {
	case !validVariable.MatchString(v.Name):
		return fmt.Errorf("the name %.80q must be letters, digits and _, and begin with a letter", v.Name)
	case slices.ContainsFunc(earlier, func(other variable) bool { return other.Name == v.Name }):
		return fmt.Errorf("another is also named %.80q", v.Name)
	case v.Label == "":
		return errors.New("it has no label")
	}
	return nil
}

// validate leaves the query's syntax alone, which depends on the variables' values.
func (p panel) validate() error {
	switch {
	case strings.TrimSpace(p.Query) == "":
		return errors.New("it has no query")
	case !slices.Contains(kinds, p.Kind):
		return fmt.Errorf("the kind %.80q is none of %q", p.Kind, kinds)
	case !slices.Contains(units, p.Unit):
		return fmt.Errorf("the unit %.80q is none of %q", p.Unit, units)
	case p.Width < 1 || p.Width > gridColumns:
		return fmt.Errorf("the width is %d, and must be from 1 to %d", p.Width, gridColumns)
	}
	return nil
}

//go:embed builtin
var builtinFiles embed.FS

// builtins are in the order in which they are listed.
var builtins = sync.OnceValue(func() (all []*dashboard) {
	for _, id := range []string{"halite", "node"} {
		text, readErr := builtinFiles.ReadFile("builtin/" + id + ".json")
		d, err := parse(id, text)
		if err != nil {
			panic(errors.Join(readErr, err))
		}
		d.Builtin = true
		all = append(all, d)
	}
	return all
})

// builtin returns nil if the id is not that of a built-in dashboard.
func builtin(id string) *dashboard {
	for _, d := range builtins() {
		if d.ID == id {
			return d
		}
	}
	return nil
}
