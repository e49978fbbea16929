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
	"kastellan/kafka/grants"
	"kastellan/kafka/usertext"
	"kastellan/store"
	"kastellan/store/config"
)

// withAccounts opens the database, which a server may have open too.
func withAccounts(ctx context.Context, configPath string, work func(*accounts.Service) error) error {
	outline, err := config.Outline(configPath)
	if err != nil {
		return err
	}
	db, err := store.OpenBesideServer(ctx, outline.DataDir)
	if err != nil {
		return err
	}
	var names []string
	for _, cluster := range outline.Clusters {
		names = append(names, cluster.Name)
	}
	added, err := db.Clusters(ctx)
	for _, cluster := range added {
		names = append(names, cluster.Name)
	}
	if err == nil {
		err = work(accounts.New(db, func() []string { return names }))
	}
	return errors.Join(err, db.Close())
}

// User is `kastellan user`.
func User() *cobra.Command {
	add := &cobra.Command{
		Use:     "add NAME --role ROLE --password-stdin --config FILE",
		Short:   "Add a person, with a role on all clusters or on a part",
		Example: "  kastellan user add ops --role admin --password-stdin --config kastellan.yaml < password.txt",
		Args:    cobra.ExactArgs(1),
	}
	configPath := ConfigFlag(add)
	role := add.Flags().String("role", "", "the `ROLE`: "+usertext.Join(grants.Roles()))
	_ = add.MarkFlagRequired("role")
	Choices(add, "role", grants.Roles()...)
	fromStdin := add.Flags().Bool("password-stdin", false, "read the password from standard input")
	var grant grants.Grant
	add.Flags().Func("cluster", "narrow the role to the cluster of this `NAME`", narrowOnce(&grant.Cluster))
	add.Flags().Func("prefix", "narrow the role to the names that start with this `TEXT`", narrowOnce(&grant.Prefix))
	add.Flags().BoolVar(&grant.Messages, "messages", false, "also give the right to read messages")
	add.Flags().BoolVar(&grant.Produce, "produce", false, "also give the right to write test records")
	add.RunE = func(command *cobra.Command, args []string) error {
		grant.Role = grants.Role(strings.ToLower(*role))
		if err := grant.Role.Check(); err != nil {
			return err
		}
		if !*fromStdin {
			return errors.New("give the password on standard input, with --password-stdin")
		}
		password, err := readPassword(command.InOrStdin())
		if err != nil {
			return err
		}
		return withAccounts(command.Context(), *configPath, func(people *accounts.Service) error {
			person, err := people.Add(command.Context(), service.Operator(), accounts.NewPerson{Name: args[0], Grant: grant}, password)
			if err == nil {
				_, err = fmt.Fprintf(command.OutOrStdout(), "Added %s as %s.\n", person.Name, grant)
			}
			return err
		})
	}
	return group("user", "Manage people", add)
}

// narrowOnce keeps an unset variable in a script from widening a grant to everything.
func narrowOnce(into *string) func(string) error {
	return func(value string) error {
		switch {
		case value == "":
			return errors.New("it is empty; leave the flag out to mean all")
		case *into != "":
			return errors.New("give it once; an admin can add more grants in the browser")
		}
		*into = value
		return nil
	}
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
		Short: "Print an API token that acts as a person, or a token for workers",
		Args:  cobra.ExactArgs(1),
	}
	configPath := ConfigFlag(create)
	var token accounts.NewToken
	create.Flags().StringVar(&token.Label, "label", "", "a `TEXT` that says what the token is for")
	create.Flags().IntVar(&token.Days, "days", 0, "the `NUMBER` of days that it lasts (default: it never expires)")
	forWorkers := create.Flags().Bool("worker", false, "make a token that only workers can use; NAME then names the token")
	create.MarkFlagsMutuallyExclusive("worker", "label")
	create.MarkFlagsMutuallyExclusive("worker", "days")
	create.RunE = func(command *cobra.Command, args []string) error {
		token.Person = args[0]
		return withAccounts(command.Context(), *configPath, func(people *accounts.Service) (err error) {
			var secret string
			if *forWorkers {
				secret, err = people.CreateWorkerToken(command.Context(), service.Operator(), args[0])
			} else {
				secret, err = people.CreateToken(command.Context(), service.Operator(), token)
			}
			if err == nil {
				_, err = fmt.Fprintln(command.OutOrStdout(), secret)
			}
			return err
		})
	}
	return group("token", "Manage API tokens", create)
}
