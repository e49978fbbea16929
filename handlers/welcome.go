package handlers

import "net/url"

// WelcomePath is where a one-time link leads.
func WelcomePath(secret string) string {
	return "/welcome?" + url.Values{"code": {secret}}.Encode()
}
