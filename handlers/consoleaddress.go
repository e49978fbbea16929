package handlers

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"kastellan/kafka/usertext"
)

// TokenVariable holds the token of a command that calls a console. As a flag it would show in the list of processes.
const TokenVariable = "KASTELLAN_TOKEN"

// ConsoleAddress reads the value of --console, which may have a path. token is what the error for a login calls the token.
func ConsoleAddress(address, token string) (*url.URL, error) {
	parsed, err := url.Parse(address)
	switch {
	case strings.Contains(address, "@"):
		return nil, errors.New("--console takes no login; " + token + " comes from " + TokenVariable)
	case err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" || parsed.RawQuery != "" || parsed.Fragment != "":
		return nil, fmt.Errorf("--console is %s, but must be the console's address, such as https://kastellan.example.com", usertext.Quote(address))
	}
	return parsed, nil
}

// Exposed reports whether what is sent to an address crosses a network unencrypted.
func Exposed(address *url.URL) bool {
	ip, _ := netip.ParseAddr(address.Hostname())
	return address.Scheme == "http" && !strings.EqualFold(address.Hostname(), "localhost") && !ip.IsLoopback()
}
