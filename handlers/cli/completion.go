package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kastellan/kafka/usertext"
)

// Completion is `kastellan completion`. Cobra's own answers a misspelt shell with help and status 0, which a profile would then run.
func Completion() *cobra.Command {
	shells := []string{"bash", "zsh", "fish"}
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the completion script for bash, zsh or fish",
		Example: "  source <(kastellan completion bash)     # in ~/.bashrc; needs the bash-completion package\n" +
			"  source <(kastellan completion zsh)      # in ~/.zshrc, after compinit\n" +
			"  kastellan completion fish | source      # in ~/.config/fish/config.fish",
		ValidArgs: shells,
		Args:      cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, _ []string) error {
			switch root, out := command.Root(), command.OutOrStdout(); command.Flags().Arg(0) {
			case "bash":
				return root.GenBashCompletionV2(out, true)
			case "zsh":
				return root.GenZshCompletion(out)
			case "fish":
				return root.GenFishCompletion(out, true)
			}
			return fmt.Errorf("name the shell, which is one of %s", usertext.Join(shells))
		},
	}
}

// Choices has a shell offer these words for a flag.
func Choices[S ~string](command *cobra.Command, flag string, words ...S) {
	offered := make([]string, len(words))
	for i, word := range words {
		offered[i] = string(word)
	}
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(offered, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
}

// SpecFiles has a shell offer the files that can be specs.
var SpecFiles = cobra.FixedCompletions([]string{"yaml", "yml", "csv"}, cobra.ShellCompDirectiveFilterFileExt)

// CompleteValues has a shell offer files or folders wherever the help asks for one, and nowhere else.
// It leaves alone what has choices of its own.
func CompleteValues(command *cobra.Command) {
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if placeholder, _ := pflag.UnquoteUsage(flag); placeholder != "" && flag.Annotations[cobra.BashCompFilenameExt] == nil {
			_ = command.RegisterFlagCompletionFunc(flag.Name, completionOf(placeholder)) // It fails if the flag has choices.
		}
	})
	if command.ValidArgsFunction == nil && command.ValidArgs == nil && !command.HasSubCommands() {
		_, arguments, _ := strings.Cut(command.Use, " ")
		arguments, _, _ = strings.Cut(arguments, "--")
		command.ValidArgsFunction = completionOf(arguments)
	}
	for _, below := range command.Commands() {
		CompleteValues(below)
	}
}

func completionOf(placeholder string) cobra.CompletionFunc {
	switch {
	case strings.Contains(placeholder, "FILE"):
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	case strings.Contains(placeholder, "DIR") || strings.Contains(placeholder, "FOLDER"):
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	}
	return cobra.NoFileCompletions
}
