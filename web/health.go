package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kastellan/handlers/cli"
	"kastellan/kafka/usertext"
	"kastellan/store/config"
)

// healthWithin is longer than a console takes to give up on its database.
const healthWithin = readyWithin + 3*time.Second

// HealthCommand is `kastellan health`.
func HealthCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "health --config FILE", Short: "Say whether the console of this configuration is ready", Args: cobra.NoArgs,
		Long: "Ask the console of this configuration, on this machine, for " + readyPath + ".\nThe status is 0 if it is ready, and 1 if not.",
	}
	path := cli.ConfigFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		configuration, err := config.Reach(*path)
		if err != nil {
			return err
		}
		if strings.HasSuffix(configuration.Listen, ":0") {
			return fmt.Errorf("%s has the console listen on any free port, so its address is unknown", *path)
		}
		if err := askReady(command.Context(), localURL(configuration, configuration.Listen)+readyPath); err != nil {
			return err
		}
		fmt.Fprintln(command.OutOrStdout(), "ready")
		return nil
	}
	return command
}

func askReady(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, healthWithin)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	// A transport alone follows no redirect, and this one uses no proxy.
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{
		InsecureSkipVerify: true, //nolint:gosec // The certificate is for the outside name, and nothing secret is sent.
	}}
	response, err := transport.RoundTrip(request)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("not ready: %s gave no answer within %s", address, healthWithin)
	} else if err != nil {
		return fmt.Errorf("not ready: no console answers at %s: %w", address, err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1000)) // What is cut off isn't "ready".
	switch text := strings.TrimSpace(string(body)); {
	case response.StatusCode == http.StatusOK && text == "ready":
		return nil
	case strings.HasPrefix(text, "not ready: "):
		return errors.New(text)
	default:
		return fmt.Errorf("not ready: %s answers with status %d and %s, as no console of this configuration would", address, response.StatusCode, usertext.Quote(text))
	}
}
