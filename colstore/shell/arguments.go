package shell

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/shell/internal/syntax"
)

// request is a command's arguments, sorted by its parameters.
type request struct {
	// table is the one that errors are about, if any.
	table string
	// args has the strings that were given, by parameter.
	args map[string]string
	// rest is what a closing "..." took.
	rest []syntax.Value
}

func (r *request) has(parameter string) bool {
	_, ok := r.args[parameter]
	return ok
}

func (c *command) takesTable() bool {
	return strings.HasPrefix(strings.TrimPrefix(c.params, "["), "TABLE")
}

func (c *command) bind(values []syntax.Value) (*request, error) {
	r := &request{args: map[string]string{}}
	for param := range strings.FieldsSeq(c.params) {
		if strings.HasSuffix(param, "...") {
			r.rest, values = values, nil
			break
		}
		text, given := "", false
		if len(values) > 0 {
			text, given = syntax.Text(values[0])
		}
		if given {
			r.args[strings.Trim(param, "[]")], values = text, values[1:]
		} else if param[0] != '[' {
			return nil, fmt.Errorf("%s is missing. Usage: %s", param, c.usage())
		}
	}
	if len(values) > 0 {
		return nil, fmt.Errorf("too many arguments. Usage: %s", c.usage())
	}
	r.table = canonical(r.args["TABLE"])
	return r, nil
}

func canonical(table string) string { return strings.TrimPrefix(table, colstore.DefaultNamespace+":") }

// option takes the value of one key of a hash.
type option func(syntax.Value) error

// options are the keys that a command knows.
type options map[string]option

// read takes hashes, whose keys may be in any letter case.
func (o options) read(values ...syntax.Value) error {
	for _, v := range values {
		hash, ok := v.(syntax.Hash)
		if !ok {
			return errors.New("expected options, as {KEY => value}")
		}
		for _, pair := range hash {
			key := strings.ToUpper(pair.Key)
			if o[key] == nil {
				return fmt.Errorf("unknown option %s; use %s", pair.Key, strings.Join(slices.Sorted(maps.Keys(o)), ", "))
			}
			if err := o[key](pair.Value); err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
		}
	}
	return nil
}

// scalar is an option that takes one string, number or boolean.
func scalar(use func(string) error) option {
	return func(v syntax.Value) error {
		text, ok := syntax.Text(v)
		if !ok {
			return errors.New("expected a single value, not a list or hash")
		}
		return use(text)
	}
}

// each is an option that takes one scalar, or a list of them.
func each(use func(string) error) option {
	return func(v syntax.Value) error {
		list, ok := v.([]syntax.Value)
		if !ok {
			list = []syntax.Value{v}
		}
		for _, item := range list {
			if err := scalar(use)(item); err != nil {
				return err
			}
		}
		return nil
	}
}

func text[T string | []byte](dst *T) option {
	return scalar(func(s string) error {
		*dst = T(s)
		return nil
	})
}

func positive(dst *int) option {
	return scalar(func(s string) error {
		n, err := parseInteger(s, 1)
		*dst = int(n)
		return err
	})
}

func boolean(use func(bool) error) option {
	return scalar(func(s string) error {
		b, err := strconv.ParseBool(s)
		if err != nil {
			return fmt.Errorf("%q is neither true nor false", s)
		}
		return use(b)
	})
}

// toggle sets dst to whether the option equals when.
func toggle(dst *bool, when bool) option {
	return boolean(func(b bool) error {
		*dst = b == when
		return nil
	})
}

func refused(why string) option { return func(syntax.Value) error { return errors.New(why) } }

// onlyFalse is a switch for something that Halite does not do.
func onlyFalse(why string) option {
	return boolean(func(on bool) error {
		if on {
			return errors.New(why)
		}
		return nil
	})
}

func parseInteger(s string, least int64) (int64, error) {
	n, err := strconv.ParseInt(s, 10, 64)
	if err != nil || n < least {
		return 0, fmt.Errorf("%q is not a whole number from %d to %d", s, least, int64(math.MaxInt64))
	}
	return n, nil
}

func parseTimestamp(s string) (int64, error) {
	t, err := parseInteger(s, 0)
	if err != nil {
		return 0, fmt.Errorf("the timestamp %w", err)
	}
	return t, nil
}
