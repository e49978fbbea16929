package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"kastellan/kafka/conn"
	"kastellan/kafka/usertext"
)

const maxPasswordsInput = 1 << 20

// EncryptPassword is the command that encrypts passwords for client properties.
func EncryptPassword() *cobra.Command {
	command := &cobra.Command{
		Use:   "encrypt-password [PASSWORD...]",
		Short: "Encrypt passwords for a properties file or a JAAS line",
		Long: "Prints one line for each password, to be used in its place. With no arguments it reads standard input,\n" +
			"one password a line, which keeps them out of the shell's history.\n\n" +
			"The key is in " + conn.KeyVariable + ", or in the file that " + conn.KeyFileVariable + " names.\n" +
			"Whatever reads the properties needs one of the two as well.",
	}
	keyFile := command.Flags().String("key-file", "", "the key's `FILE`, in place of the environment's")
	newKey := command.Flags().Bool("new-key", false, "print a random key, and encrypt nothing")
	command.MarkFlagsMutuallyExclusive("key-file", "new-key")
	// The usual message would quote the password.
	command.SetFlagErrorFunc(func(*cobra.Command, error) error {
		return errors.New(`a flag is unknown or lacks its value; put "--" before a password that starts with "-"`)
	})
	command.RunE = func(command *cobra.Command, passwords []string) error {
		if !*newKey {
			return encrypt(command, *keyFile, passwords)
		}
		if len(passwords) > 0 {
			return errors.New("--new-key takes no password; save the key first")
		}
		_, err := fmt.Fprintln(command.OutOrStdout(), rand.Text()+rand.Text())
		return err
	}
	return command
}

func encrypt(command *cobra.Command, keyFile string, passwords []string) error {
	key, err := conn.LoadPasswordKey(keyFile)
	if err == nil && len(passwords) == 0 {
		passwords, err = readPasswords(command)
	}
	if err != nil {
		return err
	}
	if i := slices.Index(passwords, ""); i >= 0 {
		return fmt.Errorf("password %d is empty", i+1)
	}
	for _, password := range passwords {
		if _, err := fmt.Fprintln(command.OutOrStdout(), key.Encrypt(password)); err != nil {
			return err
		}
	}
	return nil
}

func readPasswords(command *cobra.Command) ([]string, error) {
	if file, ok := command.InOrStdin().(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		command.PrintErr("Password: ")
		defer command.PrintErrln()
		password, err := term.ReadPassword(int(file.Fd()))
		return []string{string(password)}, err
	}
	input, err := io.ReadAll(io.LimitReader(command.InOrStdin(), maxPasswordsInput+1))
	if len(input) > maxPasswordsInput {
		return nil, errors.New("standard input is larger than 1 MiB")
	}
	return strings.Split(strings.TrimRight(usertext.Decode(input), "\n"), "\n"), err
}
