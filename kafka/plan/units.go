package plan

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"kastellan/kafka"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// InUnits gives a config's value in a unit for people, or nothing if it is plain enough.
func InUnits(name, text string) string {
	number, err := strconv.ParseInt(text, 10, 64)
	switch {
	case text == "":
		return "blank"
	case slices.Contains(kafka.QuotaKeys(), kafka.QuotaKey(name)):
		return LimitInUnits(kafka.QuotaKey(name), text)
	case err != nil:
		return ""
	case number == math.MaxInt64, number == -1 && strings.HasPrefix(name, "retention."):
		return "unlimited"
	case strings.HasSuffix(name, ".bytes") && number >= 1024:
		return usertext.Bytes(number)
	case name == spec.MaxBytesPerSecond && number >= 1024:
		return humanize.Bytes(uint64(number)) + "/s"
	case strings.HasSuffix(name, ".ms") && number >= 1000:
		return usertext.Duration(number)
	}
	return ""
}

// LimitInUnits gives a quota's value with its unit. Each broker counts on its own.
func LimitInUnits(key kafka.QuotaKey, text string) string {
	value, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || !(value > 0):
		return ""
	case value >= math.MaxInt64:
		return "unlimited"
	}
	switch key {
	case kafka.ProducerByteRate, kafka.ConsumerByteRate:
		return strings.Replace(humanize.IBytes(uint64(value)), ".0 ", " ", 1) + "/s"
	case kafka.RequestPercentage:
		return "% of a thread"
	case kafka.ControllerMutationRate:
		return "partitions/s"
	case kafka.ConnectionCreationRate:
		return "connections/s"
	}
	return ""
}
