package cli

import (
	"io"

	"github.com/spf13/cobra"

	"kastellan/kafka/spec"
)

// Schema is `kastellan schema`.
func Schema() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of a spec, for editors",
		Example: "  kastellan schema > spec.schema.json\n\n" +
			"  Then start each spec with:\n  # yaml-language-server: $schema=spec.schema.json",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := io.WriteString(command.OutOrStdout(), spec.JSONSchema())
			return err
		},
	}
}
