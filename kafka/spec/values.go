package spec

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"kastellan/kafka/usertext"
)

var (
	plainInteger = regexp.MustCompile(`^[-+]?\d+(_\d+)*(\.0)?$`)
	scientific   = regexp.MustCompile(`^[-+]?\d+(\.\d*)?[eE][-+]?\d{1,3}$`)
	decimal      = regexp.MustCompile(`^[-+]?(\d+(_\d+)*\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)
	leadingZero  = regexp.MustCompile(`^[-+]?0[\d_]`)
)

// parseInteger reads a whole number exactly. It refuses 1.000 and 010, which people and
// YAML versions read in more than one way.
func parseInteger(text string, bits int) (int64, error) {
	text = strings.TrimSpace(text)
	if !plainInteger.MatchString(text) && !scientific.MatchString(text) {
		return 0, errors.New("must be a whole number, with no unit and no commas")
	}
	if leadingZero.MatchString(text) {
		return 0, errors.New("must have no leading zero, which some tools read as octal")
	}
	exact, ok := new(big.Rat).SetString(strings.ReplaceAll(text, "_", ""))
	if !ok || !exact.IsInt() {
		return 0, errors.New("must be a whole number")
	}
	number, err := strconv.ParseInt(exact.Num().String(), 10, bits)
	if err != nil {
		return 0, fmt.Errorf("must be no further from zero than %d", int64(math.MaxInt64)>>(64-bits))
	}
	return number, nil
}

func parseDouble(text string) (float64, error) {
	text = strings.TrimSpace(text)
	number, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if err != nil || !decimal.MatchString(text) {
		return 0, errors.New("must be a number, such as 0.5")
	}
	return number, nil
}

// parseBool takes YAML 1.1's words too, as kafka-object-creator does.
func parseBool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, errors.New("must be true or false")
}

func (p *parser) badValue(f field, err error) {
	p.errorf(f.value, "%s is %s, but %v", f.name, usertext.Quote(f.value.Value), err)
}

// optional reads a field for which no value is the same as no key.
func (p *parser) optional(f field) (string, bool) {
	if f.missing() {
		return "", false
	}
	if usertext.IsNull(f.value) {
		p.warnf(f.key, "%s has no value, so it counts as not set", f.name)
		return "", false
	}
	return p.scalar(f.value, f.name)
}

// positive reads a count. It is 0 if the field is missing or wrong.
func (p *parser) positive(f field, bits int) int {
	text, ok := p.optional(f)
	if !ok {
		return 0
	}
	number, err := parseInteger(text, bits)
	if err == nil && number < 1 {
		err = errors.New("must be positive")
	}
	if err != nil {
		p.badValue(f, err)
		return 0
	}
	return int(number)
}

func (p *parser) flag(f field) bool {
	text, ok := p.optional(f)
	if !ok {
		return false
	}
	set, err := parseBool(text)
	if err != nil {
		p.badValue(f, err)
	}
	return set
}
