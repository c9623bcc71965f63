package shell

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
)

// maxEvenRegions bounds the keys that NUMREGIONS has made.
const maxEvenRegions = 10_000

// splitPlan is where create is told to split a table.
type splitPlan struct {
	keys      [][]byte
	regions   int
	algorithm string
}

// algorithms return the key at which region i of n starts.
var algorithms = map[string]func(i, n uint64) []byte{
	"HexStringSplit":     func(i, n uint64) []byte { return fmt.Appendf(nil, "%08x", 1<<32/n*i) },
	"DecimalStringSplit": func(i, n uint64) []byte { return fmt.Appendf(nil, "%08d", 100_000_000/n*i) },
	"UniformSplit": func(i, n uint64) []byte {
		step, _ := bits.Div64(1, 0, n)
		return binary.BigEndian.AppendUint64(nil, step*i)
	},
}

var escapedByte = regexp.MustCompile(`\\x[[:xdigit:]]{2}`)

// fromBinary undoes Binary.
func fromBinary(s string) []byte {
	return escapedByte.ReplaceAllFunc([]byte(s), func(escape []byte) []byte {
		n, _ := strconv.ParseUint(string(escape[2:]), 16, 8) // the pattern has checked it
		return []byte{byte(n)}
	})
}

func (p *splitPlan) options(readLines func(string) ([]string, error)) options {
	// As in HBase, a split key may spell its bytes \xNN in any kind of quotes.
	add := func(key string) error {
		p.keys = append(p.keys, fromBinary(key))
		return nil
	}
	return options{
		"SPLITS": each(add),
		"SPLITS_FILE": scalar(func(file string) error {
			if readLines == nil {
				return errors.New("this shell reads no files")
			}
			lines, err := readLines(file)
			for _, line := range slices.DeleteFunc(lines, func(line string) bool { return line == "" }) {
				err = errors.Join(err, add(line))
			}
			return err
		}),
		"NUMREGIONS": positive(&p.regions),
		"SPLITALGO":  text(&p.algorithm),
	}
}

func (p *splitPlan) splits() (keys [][]byte, _ error) {
	keyAt := algorithms[p.algorithm]
	switch {
	case p.regions == 0 && p.algorithm == "":
		return p.keys, nil
	case len(p.keys) > 0:
		return nil, errors.New("give either split keys or NUMREGIONS, not both")
	case p.regions == 0 || keyAt == nil:
		return nil, errors.New("NUMREGIONS goes with a SPLITALGO of HexStringSplit, DecimalStringSplit or UniformSplit")
	case p.regions > maxEvenRegions:
		return nil, fmt.Errorf("NUMREGIONS can be at most %d", maxEvenRegions)
	}
	for i := 1; i < p.regions; i++ {
		keys = append(keys, keyAt(uint64(i), uint64(p.regions)))
	}
	return keys, nil
}
