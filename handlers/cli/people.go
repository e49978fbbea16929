package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/kafka/usertext"
	"kastellan/store"
	"kastellan/store/config"
)

// withAccounts opens the database, which a server may have open too.
func withAccounts(ctx context.Context, configPath string, work func(*accounts.Service) error) error {
	dir, err := config.DataDir(configPath)
	if err != nil {
		return err
	}
	db, err := store.Open(ctx, dir)
	if err != nil {
		return err
	}
	return errors.Join(work(accounts.New(db)), db.Close())
}

// User is `kastellan user`.
func User() *cobra.Command {
	add := &cobra.Command{
		Use:     "add NAME --role ROLE --password-stdin --config FILE",
		Short:   "Add a person, with a role on all clusters",
		Example: "  kastellan user add ops --role admin --password-stdin --config kastellan.yaml < password.txt",
		Args:    cobra.ExactArgs(1),
	}
	configPath := ConfigFlag(add)
	role := add.Flags().String("role", "", "the `ROLE`: "+usertext.Join(store.Roles()))
	_ = add.MarkFlagRequired("role")
	fromStdin := add.Flags().Bool("password-stdin", false, "read the password from standard input")
	for _, narrower := range []string{"cluster", "prefix"} {
		add.Flags().String(narrower, "", "")
		_ = add.Flags().MarkHidden(narrower)
	}
	add.RunE = func(command *cobra.Command, args []string) error {
		if command.Flags().Changed("cluster") || command.Flags().Changed("prefix") {
			return errors.New("--cluster and --prefix are not supported in this release: a role holds on all clusters")
		}
		if !*fromStdin {
			return errors.New("give the password on standard input, with --password-stdin")
		}
		password, err := readPassword(command.InOrStdin())
		if err != nil {
			return err
		}
		return withAccounts(command.Context(), *configPath, func(people *accounts.Service) error {
			person, err := people.Add(command.Context(), service.Operator(), args[0], store.Role(strings.ToLower(*role)), password)
			if err == nil {
				_, err = fmt.Fprintf(command.OutOrStdout(), "Added %s as %s.\n", person.Name, person.Role)
			}
			return err
		})
	}
	return group("user", "Manage people", add)
}

func readPassword(in io.Reader) (string, error) {
	input, err := io.ReadAll(io.LimitReader(in, 8<<10))
	if err != nil {
		return "", fmt.Errorf("reading the password: %w", err)
	}
	password := strings.TrimRight(usertext.DecodeValid(input), "\n")
	if strings.Contains(password, "\n") || strings.Contains(password, usertext.Unreadable) {
		return "", errors.New("the password must be one line of UTF-8")
	}
	return password, nil
}

// Token is `kastellan token`.
func Token() *cobra.Command {
	create := &cobra.Command{
		Use:   "create NAME --config FILE",
		Short: "Print an API token that acts as a person",
		Args:  cobra.ExactArgs(1),
	}
	configPath := ConfigFlag(create)
	create.RunE = func(command *cobra.Command, args []string) error {
		return withAccounts(command.Context(), *configPath, func(people *accounts.Service) error {
			token, err := people.CreateToken(command.Context(), service.Operator(), args[0])
			if err == nil {
				_, err = fmt.Fprintln(command.OutOrStdout(), token)
			}
			return err
		})
	}
	return group("token", "Manage API tokens", create)
}
