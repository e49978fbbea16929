package cli

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"kastellan/kafka"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// CSVFlags adds the flags that say how a CSV file is written.
func CSVFlags(command *cobra.Command) *spec.CSVOptions {
	var options spec.CSVOptions
	add := func(name string, to *rune, usage string) {
		command.Flags().Func(name, usage, func(text string) (err error) {
			*to, err = spec.CSVCharacter(text)
			return err
		})
	}
	add("csv-delimiter", &options.Delimiter, "the `CHARACTER` between CSV cells, or tab (default: a comma, semicolon or tab is detected)")
	add("csv-enclosure", &options.Enclosure, "the `CHARACTER` around a CSV cell (default \")")
	add("csv-escape", &options.Escape, "the `CHARACTER` that escapes those two and itself (default \\)")
	return &options
}

// IsCSV goes by a file's name, as koc does. Standard input has none.
func IsCSV(name string, content []byte, options spec.CSVOptions) bool {
	return strings.EqualFold(filepath.Ext(name), ".csv") || name == "-" && (options.Delimiter != 0 || spec.LooksLikeCSV(usertext.DecodeValid(content[:min(len(content), 1<<20)])))
}

func check(name string, content []byte, options spec.CSVOptions) (*spec.Spec, kafka.Findings) {
	if IsCSV(name, content, options) {
		return spec.CheckCSV(content, options)
	}
	return spec.Check(content)
}
