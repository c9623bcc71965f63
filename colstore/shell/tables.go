package shell

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

// matcher tests whole names against the REGEX, if one was given.
func (r *request) matcher() (func(string) bool, error) {
	if !r.has("REGEX") {
		return func(string) bool { return true }, nil
	}
	re, err := regexp.Compile(r.args["REGEX"])
	if err != nil {
		return nil, err
	}
	re.Longest()
	return func(name string) bool { return re.FindString(name) == name }, nil
}

func (s *Shell) matchingTables(ctx context.Context, r *request) ([]string, error) {
	matches, err := r.matcher()
	if err != nil {
		return nil, err
	}
	// A bare name is tried with its namespace only if the pattern names that, or
	// 'd.*' would match every table.
	namesDefault := strings.HasPrefix(r.args["REGEX"], colstore.DefaultNamespace+":")
	tables, err := s.svc.Tables(ctx)
	return slices.DeleteFunc(tables, func(table string) bool {
		if namesDefault && !strings.Contains(table, ":") {
			table = colstore.DefaultNamespace + ":" + table
		}
		return !matches(table)
	}), err
}

// describeAll passes over tables that have been dropped meanwhile.
func (s *Shell) describeAll(ctx context.Context, r *request) (all []service.Description, _ error) {
	tables, err := s.matchingTables(ctx, r)
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		d, err := s.svc.Describe(ctx, table)
		if err == nil {
			all = append(all, d)
		} else if !errors.Is(err, colstore.ErrNoTable) {
			return nil, err
		}
	}
	return all, nil
}

func (s *Shell) list(ctx context.Context, r *request) error {
	tables, err := s.matchingTables(ctx, r)
	if err == nil {
		s.sayList("TABLE", tables)
	}
	return err
}

func (s *Shell) getTable(ctx context.Context, r *request) error {
	_, err := s.svc.Outline(ctx, r.table)
	return err
}

func (s *Shell) exists(ctx context.Context, r *request) error {
	switch err := s.getTable(ctx, r); {
	case err == nil:
		s.say("Table %s does exist", r.table)
	case errors.Is(err, colstore.ErrNoTable):
		s.say("Table %s does not exist", r.table)
	default:
		return err
	}
	return nil
}

func hasState(enabled bool) handler {
	return func(s *Shell, ctx context.Context, r *request) error {
		d, err := s.svc.Outline(ctx, r.table)
		if err == nil {
			s.say("%t", d.Enabled == enabled)
		}
		return err
	}
}

func act(action service.Action) handler {
	return func(s *Shell, ctx context.Context, r *request) error { return s.svc.Do(ctx, r.table, action) }
}

func (s *Shell) enable(ctx context.Context, r *request) error {
	err := s.svc.Do(ctx, r.table, service.Enable)
	if errors.Is(err, colstore.ErrNotDisabled) {
		return fmt.Errorf("table %s is already enabled", r.table)
	}
	return err
}

// ensure is Do, but content with a table that is already enabled or disabled as asked.
func (s *Shell) ensure(ctx context.Context, table string, action service.Action) error {
	err := s.svc.Do(ctx, table, action)
	if action == service.Disable && errors.Is(err, colstore.ErrDisabled) || action == service.Enable && errors.Is(err, colstore.ErrNotDisabled) {
		return nil
	}
	return err
}

func (s *Shell) truncate(ctx context.Context, r *request) error {
	if err := s.ensure(ctx, r.table, service.Disable); err != nil {
		return err
	}
	s.say("Truncating '%s' table (it may take a while):", r.table)
	s.say("Disabling table...")
	s.say("Truncating table...")
	return s.svc.Do(ctx, r.table, service.Truncate)
}

func actOnAll(action service.Action, verb, participle string) handler {
	return func(s *Shell, ctx context.Context, r *request) error {
		all, err := s.describeAll(ctx, r)
		if err != nil {
			return err
		}
		if all = slices.DeleteFunc(all, func(d service.Description) bool { return d.Protected }); len(all) == 0 {
			s.say("No tables matched the regex %s", r.args["REGEX"])
			return nil
		}
		for _, d := range all {
			s.say("%s", d.Schema.Name)
		}
		s.say("")
		if yes, err := s.confirm(fmt.Sprintf("%s the above %d tables (y/n)?", verb, len(all))); !yes {
			return err
		}
		var failures []string
		for _, d := range all {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if err := s.ensure(ctx, d.Schema.Name, action); err != nil {
				failures = append(failures, s.explain(ctx, err, d.Schema.Name).Error())
			}
		}
		s.say("%d tables successfully %s", len(all)-len(failures), participle)
		if len(failures) > 0 {
			return fmt.Errorf("%d tables not %s: %s", len(failures), participle, strings.Join(failures, " "))
		}
		return nil
	}
}
