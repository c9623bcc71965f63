// Package regexsize tells what a regular expression would cost to compile.
package regexsize

import (
	"regexp/syntax"
	"strings"
)

// BytesEach is the memory that compiling takes for each unit of size.
const BytesEach = 200

// unicodeClass is the size of a class such as \pL, which has hundreds of ranges.
const unicodeClass = 64

// Of returns the size of a pattern: its bytes, with counted repetitions written
// out. Once that is known to pass limit, it returns some size that does.
func Of(pattern string, limit int) int {
	size := len(pattern) + unicodeClass*(strings.Count(pattern, `\p`)+strings.Count(pattern, `\P`))
	if size > limit || !strings.Contains(pattern, "{") {
		return size
	}
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return size // it will not be compiled
	}
	return max(size, expanded(re))
}

func expanded(re *syntax.Regexp) int {
	if re.Op == syntax.OpLiteral {
		return len(re.Rune)
	}
	size := 0
	for _, sub := range re.Sub {
		size += expanded(sub)
	}
	return max(1, size) * max(1, re.Min, re.Max)
}
