package views

import (
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"kastellan/kafka"
)

// readableLimit gives a quota's value with its unit. Each broker counts on its own.
func readableLimit(key kafka.QuotaKey, text string) string {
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
