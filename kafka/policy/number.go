package policy

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

const (
	localRetentionMs    = "local.retention.ms"
	localRetentionBytes = "local.retention.bytes"
	unlimited           = "unlimited"
)

func isShape(field string) bool {
	return field == spec.Partitions || field == spec.ReplicationFactor
}

func typeOf(field string) kafka.ConfigType {
	if isShape(field) {
		return kafka.ConfigInt
	}
	return kafka.TypeOfConfig(field)
}

func isRetention(field string) bool {
	return slices.Contains([]string{kafka.RetentionMs, kafka.RetentionBytes, localRetentionMs, localRetentionBytes}, field)
}

// number reads a value exactly, or gives nil. Kafka keeps for ever under any negative retention, so that is above all others.
func number(field, text string) *big.Float {
	text = strings.TrimSpace(text)
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		if isRetention(field) && (whole < 0 || whole == math.MaxInt64) {
			return new(big.Float).SetInf(false)
		}
		return new(big.Float).SetInt64(whole)
	}
	if fraction, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(fraction) {
		return big.NewFloat(fraction)
	}
	return nil
}

type unit struct {
	name, short string
	size        int64
}

// unitsOf lists the largest first.
func unitsOf(field string) []unit {
	const day = 86_400_000
	switch {
	case strings.HasSuffix(field, ".ms"):
		return []unit{{"day", "d", day}, {"hour", "h", day / 24}, {"minute", "min", 60_000}, {"second", "s", 1000}}
	case strings.HasSuffix(field, ".bytes"):
		return []unit{{"TiB", "", 1 << 40}, {"GiB", "", 1 << 30}, {"MiB", "", 1 << 20}, {"KiB", "", 1 << 10}}
	}
	return nil
}

// inWords is a value as a spec has it, with what that comes to.
func inWords(field, text string) string {
	amount := number(field, text)
	whole, _ := strconv.ParseInt(text, 10, 64)
	switch {
	case text == "":
		return "[]"
	case amount != nil && amount.IsInf(), whole == math.MaxInt64:
		return text + " (" + unlimited + ")"
	}
	for _, u := range unitsOf(field) {
		if count := whole / u.size; count > 0 && whole%u.size == 0 && u.short == "" {
			return fmt.Sprintf("%s (%d %s)", text, count, u.name)
		} else if count > 0 && whole%u.size == 0 {
			return fmt.Sprintf("%s (%s)", text, usertext.Count(int(count), u.name))
		}
	}
	return kafka.Visible(text)
}

// amountWithUnit takes no leading zero, comma or point, which people read in more than one way.
var amountWithUnit = regexp.MustCompile(`^(-?(?:0|[1-9]\d*(?:_\d+)*)) ?([A-Za-z]*)$`)

func parseWhole(field, text string) (string, error) {
	if isRetention(field) && strings.EqualFold(text, unlimited) {
		return "-1", nil
	}
	units := unitsOf(field)
	wrong := errors.New("must be a whole number")
	if units != nil {
		names := make([]string, len(units))
		for i, u := range units {
			names[i] = u.name
		}
		wrong = fmt.Errorf("must be a whole number, alone or with one of the units %s", usertext.Join(names))
	}
	parts := amountWithUnit.FindStringSubmatch(text)
	if parts == nil {
		return "", wrong
	}
	amount, _ := new(big.Int).SetString(strings.ReplaceAll(parts[1], "_", ""), 10)
	if word := parts[2]; word != "" {
		i := slices.IndexFunc(units, func(u unit) bool { return word == u.short || strings.EqualFold(strings.TrimSuffix(word, "s"), u.name) })
		if i < 0 {
			return "", wrong
		}
		amount.Mul(amount, big.NewInt(units[i].size))
	}
	switch {
	case !amount.IsInt64():
		return "", errors.New("that is more than Kafka can hold")
	case isShape(field) && amount.Sign() <= 0:
		return "", errors.New("must be positive")
	case isRetention(field) && amount.Int64() < -1:
		return "", errors.New("must be 0 or more, or " + unlimited)
	}
	return amount.String(), nil
}
