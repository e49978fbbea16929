// Package cli has the commands that need no running server.
package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

// ErrReported ends a command with status 1 after it has said what is wrong itself.
var ErrReported = errors.New("reported")

// ConfigFlag adds the required --config flag.
func ConfigFlag(command *cobra.Command) *string {
	path := command.Flags().String("config", "", "the configuration `FILE`")
	_ = command.MarkFlagRequired("config") // The flag exists.
	_ = command.MarkFlagFilename("config", "yaml", "yml")
	return path
}

// group is a command that only has others below it. Cobra would answer a misspelt one with help and status 0.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(commands...)
	return command
}
